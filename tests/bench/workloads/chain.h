/* Singly linked chains of small records. */
#pragma once

#include "tests/bench/workloads/workload.h"

/* 56 bytes take a 64-byte slot everywhere: glibc adds a header, and the collectors a byte. */
enum { RECORD_SLOT_BYTES = 64 };

struct record {
    struct record *next;
    uint64_t fields[6];
};

static inline struct record *chain_new(unsigned length, uint64_t serial)
{
    struct record *head = NULL;
    for (unsigned i = 0; i < length; i++) {
        struct record *record = or_exit(malloc(sizeof *record));
        *record = (struct record){head, {serial, i, 1, 2, 3, 4}};
        head = record;
    }
    return head;
}

static inline uint64_t record_checksum(const struct record *record)
{
    return record->fields[0] * 31 + record->fields[1];
}

static inline uint64_t chain_checksum(const struct record *record)
{
    uint64_t checksum = 0;
    for (; record != NULL; record = record->next)
        checksum += record_checksum(record);
    return checksum;
}

/* Returns the checksum that the chain had. */
static inline uint64_t chain_free(struct record *record)
{
    uint64_t checksum = 0;
    while (record != NULL) {
        struct record *next = record->next;
        checksum += record_checksum(record);
        free(record);
        record = next;
    }
    return checksum;
}
