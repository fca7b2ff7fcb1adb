"""Stock programs do allocation-heavy work, and print what they print on glibc."""

import pytest

from harness import TESTS, Launcher

PYTHON = """
import collections, hashlib, json, re, threading
def work(seed, digests):
    digest = hashlib.md5()
    for i in range(150):
        rows = json.loads(json.dumps([{"k": f"{seed}-{j}" * (j % 90), "v": [j] * 9} for j in range(200)]))
        counts = collections.Counter(re.findall(r"[0-9]+", "".join(row["k"] for row in rows[:40])))
        digest.update(repr(counts.most_common(5)).encode())
    digests[seed] = digest.hexdigest()
digests = {}
threads = [threading.Thread(target=work, args=(seed, digests)) for seed in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sorted(digests.items()))
"""

LUA = """
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local kept, names = tree(15), {}
for i = 1, 200 do
    names[i % 17] = coroutine.wrap(function() return ("%d,"):rep(i):gsub("%%d", size(tree(10))) end)()
end
print(size(kept), table.concat(names))
"""

PERL = """
my (%index, $total);
for my $i (1 .. 200000) {
    push @{$index{$i % 5003}}, {text => "word$i" x ($i % 7), n => $i};
    delete $index{$i * 7 % 5003} if $i % 3 == 0;
}
$total += length join "", map { $_->{text} =~ s/(\\d)/<$1>/gr } @$_ for values %index;
print scalar(keys %index), " $total\\n";
"""

GAWK = """
BEGIN {
    for (i = 0; i < 300000; i++) {
        split(sprintf("%d a%d b%d", i % 9973, i, i * 7), part)
        table[part[1]][i % 5] = part[2] part[3]
    }
    for (i = 0; i < 9973; i += 97) print table[i][0], gensub(/[0-9]/, "&&", "g", table[i][3])
}
"""

JQ = "[range(60000) | {k: (. % 101 | tostring), v: [., tojson]}] | group_by(.k) | map(tojson | length)"

SQL = """
create table t(id integer primary key, name text, body text);
insert into t select value, 'n' || (value * 7919 % 5003), printf('%.*c', value % 200, 'x')
    from generate_series(1, 100000);
create index by_name on t(name, body);
delete from t where id % 3 = 0;
select name, count(*), length(group_concat(body)) from t group by name order by 3 desc, 1 limit 50;
"""

BASH = """
declare -A table
for ((i = 0; i < 20000; i++)); do table[k$((i % 503))]+="${i//1/one} "; done
for ((i = 0; i < 503; i += 50)); do echo "$(tr -d ' ' <<<"${table[k$i]}" | cksum)"; done
"""

GIT = """
set -e; rm -rf repo; git init -q -b main repo; cd repo
export GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.org,DATE=2020-01-01T00:00:00Z}
for i in {1..12}; do seq $i $((i % 3 + 1)) 20000 >f$((i % 3)); git add .; git commit -qm $i; done
git -c pack.threads=2 gc -q --aggressive; git fsck; git log -p | cksum; git blame f1 | cksum
"""

MAKE = """
numbers := $(shell seq 3000)
$(foreach n,$(numbers),$(eval t$n: $(addprefix u,$(wordlist 1,20,$(numbers))) ; @echo $$@ $$(words $$^)))
all: $(addprefix t,$(numbers))
u%: ; @echo $(sort $(patsubst %,$*-%,$(wordlist 1,200,$(numbers))))
"""

SOURCE = TESTS / "programs/mutator.c"

COMMANDS = {
    "lua": ["lua5.4", "-e", LUA],
    "perl": ["perl", "-e", PERL],
    "python": ["python3", "-c", PYTHON],
    "python_malloc": ["env", "PYTHONMALLOC=malloc", "python3", "-c", PYTHON],
    "gawk": ["gawk", GAWK],
    "jq": ["jq", "-nc", JQ],
    "sqlite": ["sqlite3", ":memory:", SQL],
    "bash": ["bash", "-c", BASH],
    "git": ["bash", "-c", GIT],
    "make": ["make", "--dry-run", f"--eval={MAKE}", "all"],
    "gcc": ["gcc", "-O2", "-D_GNU_SOURCE", f"-I{TESTS.parent}", "-S", "-o-", SOURCE],
}


@pytest.mark.matrix
@pytest.mark.parametrize("name", COMMANDS)
def test_output_is_unchanged(dustpan: Launcher, name: str) -> None:
    expected = dustpan.run_plain(COMMANDS[name]).succeeded()
    # Torture brings collections even where the heap is small or steady.
    torture = 500 if name in ("git", "python") else 20000
    outcome = dustpan.run(COMMANDS[name], f"torture={torture}").succeeded()
    assert expected.stdout
    assert (outcome.stdout, outcome.stderr) == (expected.stdout, expected.stderr)
    assert outcome.collections > 0
    assert outcome.total("reclaimed_bytes") > 0 or dustpan.setting.free == "honor"
