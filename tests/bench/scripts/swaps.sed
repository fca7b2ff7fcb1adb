# Reorders and rewrites the fields of each line, and prints a few.
s/^([a-z]+)([0-9]+) ([a-z]+)([0-9]+)/\3\2 \1\4/
s/[aeiou]+/<&>/g
/^b<e>t<a>[0-9]*000 /p
