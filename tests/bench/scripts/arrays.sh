# Splits and rewrites lines, and keeps the latest in an associative array. Starts no process.
declare -A latest
checksum=0
for ((i = 0; i < 50000; i++)); do
    line="alpha$i beta$((i % 977)) gamma$((i * 31))"
    words=($line)
    latest[key$((i % 10000))]="${words[1]^^}-${line//a/o}"
    ((checksum += ${#words[2]} + ${#latest[key$((i / 2 % 10000))]}))
done
echo "$checksum ${#latest[@]}"
