# Subshells, pipelines and short commands, as in a configure script.
checksum=0
for ((i = 0; i < 200; i++)); do
    name=$(basename "/usr/include/header$i.h" .h)
    macro=$(echo "have_$name" | tr a-z A-Z)
    count=$(echo "${#macro}")
    (: "$macro") && ((checksum += count))
done
echo "$checksum"
