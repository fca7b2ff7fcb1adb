"""Stock Debian commands, with what dustpan and Valgrind find lost in each.

As a script, `stock.py DUSTPAN` prints the comparison for all of them.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETUP = r"""
seq 1 2000 > n.txt; seq 3 1500 > m.txt; printf 'b 2\na 1\nc 3\n' > t.txt
printf 'int g;static int f(int x){return x*2+g;}\nint main(void){return f(3);}\n' > a.c
gcc -g -c a.c; gcc -S a.c
mkdir -p d/e; seq 1 50 > d/a; seq 1 9 > d/e/b; tar cf d.tar d
printf 'all: a b\na b:\n\techo $@\n' > Makefile
git init -q -b m .; seq 1 20 > f; git add f; git -c user.name=a -c user.email=a@b commit -qm one
seq 2 25 > f
"""

COMMANDS = {
    "jq-ltrimstr": "jq 'ltrimstr(\"a\")' n.txt",
    "ld": "ld -e main a.o -o a.out",
    "perl": "perl -e 'my %h; $h{$_}=$_ for 1..1000; print scalar(keys %h)'",
    "git-blame": "git --no-pager blame HEAD -- f",
    "tar-create": "tar cf o.tar d",
    "sort": "sort --parallel=1 -r n.txt",
    "expr": r"expr abc : 'a\(.*\)'",
    "sqlite3": "sqlite3 :memory: 'create table t(a); insert into t values (1); select * from t'",
    "lua": "lua5.4 -e 'local t={} for i=1,5000 do t[i]=tostring(i) end print(#table.concat(t))'",
    "make": "make -n",
    "sed": r"sed -E 's/([0-9])0/\1x/g' n.txt",
    "python": "/usr/bin/python3 -S -c 'import json; print(len(json.dumps(list(range(300)))))'",
    "gawk-typeof": "gawk 'BEGIN{for(i=0;i<400;i++){x=typeof(a[i]); delete a}}'",
    "gawk-fields": "gawk '{s[$1]+=$2} END{for(k in s) print k, s[k]}' t.txt",
    "as": "as a.s -o b.o",
    "nm": "nm -l a.o",
    "objdump": "objdump -dS a.o",
    "readelf": "readelf -aw a.o",
    "ar": "ar rcs l.a a.o",
    "strip": "strip a.o -o s.o",
    "git-log": "git --no-pager log --stat -p",
    "git-diff": "git --no-pager diff --word-diff",
    "git-status": "git status",
    "git-grep": "git --no-pager grep --threads=1 -n 1",
    "tar-list": "tar tvf d.tar",
    "grep": "grep -rE '(1|2)+0$' d n.txt",
    "find": "find d -name '*' -type f -size -9k -printf '%p %s\\n'",
    "diff": "diff -u n.txt m.txt",
    "ls": "ls -lR d",
    "du": "du -a d",
    "cp": "cp -a d d2",
    "date": "date -d '2020-01-01 + 3 days' +%F",
    "tsort": "tsort t.txt",
    "pr": "pr -2 n.txt",
    "csplit": "csplit n.txt /100/ /1500/",
    "ptx": "ptx t.txt",
    "bash": "bash -c 'f() { local a=(1 2 3); echo ${a[@]/2/x}; }; f; declare -A h=([k]=v)'",
    "perl-regex": "perl -ne 'print if /^(1|2)+0$/' n.txt",
    "ps": "ps -o pid,comm -p 1",
    "getent": "getent passwd root",
}


def run(prefix: str, command: str) -> tuple[str, str]:
    """Runs in a fresh folder, and gives standard error and what was written to $REPORT."""
    with tempfile.TemporaryDirectory() as name:
        report = Path(name, "report")
        folder = Path(name, "work")
        folder.mkdir()
        variables = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "HOME": name, "REPORT": str(report)}
        script = f"set -e\n{SETUP}\nexec {prefix} {command}"
        done = subprocess.run(
            ["sh", "-c", script], cwd=folder, env=variables, capture_output=True, errors="replace"
        )
        return done.stderr, report.read_text() if report.exists() else ""


def lost_by_dustpan(dustpan: Path, command: str) -> int:
    stderr, text = run(f"'{dustpan}' leaks --json=$REPORT --", command)
    assert text, stderr
    leaks = json.loads(text)["leaks"]
    return leaks["direct"]["bytes"] + leaks["indirect"]["bytes"]


def lost_by_valgrind(command: str) -> int:
    flags = "--leak-check=summary --child-silent-after-fork=yes --log-file=$REPORT"
    stderr, text = run(f"valgrind {flags}", command)
    assert "HEAP SUMMARY" in text, stderr + text
    sizes = re.findall(r"(?:definitely|indirectly) lost: ([\d,]+) bytes", text)
    return sum(int(size.replace(",", "")) for size in sizes)


def main() -> int:
    dustpan = Path(sys.argv[1]).resolve()
    with ThreadPoolExecutor(2) as pool:
        ours = list(pool.map(lambda command: lost_by_dustpan(dustpan, command), COMMANDS.values()))
        theirs = list(pool.map(lost_by_valgrind, COMMANDS.values()))
    print(f"{'lost bytes':14}{'dustpan':>10}{'Valgrind':>10}")
    for name, mine, other in zip(COMMANDS, ours, theirs):
        print(f"{name:14}{mine:10}{other:10}{'' if mine == other else '  differs'}")
    equal = sum(mine == other for mine, other in zip(ours, theirs))
    above = sum(mine > other for mine, other in zip(ours, theirs))
    print(f"{equal} of {len(ours)} equal, {above} above Valgrind")
    return int(above > 0 or equal * 20 < len(ours) * 19)


if __name__ == "__main__":
    sys.exit(main())
