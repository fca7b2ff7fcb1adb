# Builds and splits lines, and keeps the latest in an associative array.
BEGIN {
    kept = 200000
    for (i = 0; i < 800000; i++) {
        line = "alpha" i " beta" (i % 977) " gamma" (i * 31)
        checksum += split(line, words, " ") + length(toupper(words[3]))
        latest["key" i] = words[2] "-" words[1]
        delete latest["key" (i - kept)]
    }
    print checksum, length(latest)
}
