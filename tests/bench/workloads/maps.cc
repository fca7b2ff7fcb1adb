/* An index of words in standard containers, built afresh for each batch. The latest few are kept.
 */
#include "tests/bench/workloads/workload.h"

#include <deque>
#include <map>
#include <string>
#include <vector>

enum { BATCHES = 500, KEPT = 40, ENTRIES = 4000, WORDS = 1000 };

using Index = std::map<std::string, std::vector<std::string>>;

static Index index_new()
{
    Index index;
    for (unsigned entry = 0; entry < ENTRIES; entry++) {
        std::string word = "dictionary-word-" + std::to_string(random_below(WORDS));
        index[word].push_back(word + ':' + std::string(random_below(80), 'x'));
    }
    return index;
}

int main()
{
    std::deque<Index> latest;
    uint64_t checksum = 0;
    for (unsigned batch = 0; batch < BATCHES; batch++) {
        latest.push_back(index_new());
        if (latest.size() <= KEPT)
            continue;
        for (const auto &[word, entries] : latest.front())
            checksum += word.size() * entries.size() + entries.back().size();
        latest.pop_front();
    }
    print_checksum(checksum);
    return 0;
}
