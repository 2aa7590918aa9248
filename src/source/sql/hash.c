#include "source/sql/hash.h"

/* The last step of SplitMix64. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

static uint64_t mix_bytes(uint64_t hash, Span bytes)
{
    hash = mix(hash, bytes.length);
    for (size_t at = 0; at < bytes.length; at += sizeof hash) {
        guint64 word = 0;
        memcpy(&word, bytes.data + at, MIN(sizeof word, bytes.length - at));
        hash = mix(hash, GUINT64_FROM_LE(word));
    }
    return hash;
}

uint64_t hash_cell(uint64_t seed, NamedCell cell)
{
    return mix_bytes(mix(mix_bytes(seed, cell.name), cell.value.kind), cell.value.bytes);
}

uint64_t hash_tuple(uint64_t seed, Tuple tuple)
{
    for (size_t i = 0; i < tuple.count; i++)
        seed = hash_cell(seed, tuple.at[i]);
    return seed;
}

uint64_t hash_children(uint64_t seed, const Children *children)
{
    seed = mix(mix_bytes(seed, children->table), children->count);
    for (size_t i = 0; i < children->count; i++)
        seed = hash_tuple(seed, children->rows[i]);
    return seed;
}

uint64_t hash_content(const Row *row)
{
    uint64_t hash = hash_tuple(0, row->columns);
    for (size_t i = 0; i < row->child_tables; i++)
        hash = hash_children(hash, &row->children[i]);
    return hash;
}
