/* pattern.h - a chain's pattern, over symbols: small numbers for a name with a sign. */
#ifndef PFW_OPS_CHAINS_PATTERN_H
#define PFW_OPS_CHAINS_PATTERN_H

#include "base/buf.h"
#include "base/map.h"

enum { PFW_MOST_TERMS = 256, PFW_SIGNS = 3 };

typedef enum { PFW_BEGINS, PFW_ENDS, PFW_HAPPENS } pfw_sign;

/* Name 0 stands for all that the pattern does not mention. */
static inline uint32_t pfw_symbol(uint32_t name, pfw_sign sign)
{
    return name * PFW_SIGNS + sign;
}

typedef struct {
    uint32_t symbol;
    /* NULL unless a * comes before it; else by symbol, whether that * cannot pass. */
    const bool *stops;
} pfw_term;

typedef struct {
    pfw_term terms[PFW_MOST_TERMS];
    size_t count;
    pfw_map names;
} pfw_chain_pattern;

/* Fills a zeroed pattern, which the caller frees even after a failure. */
pfw_status pfw_chain_pattern_parse(pfw_chain_pattern *pattern, const char *text, bool exclusive,
                                   pfw_error *err);
void pfw_chain_pattern_free(pfw_chain_pattern *pattern);

static inline uint32_t pfw_pattern_name(const pfw_chain_pattern *pattern, pfw_text name)
{
    const pfw_entry *entry = pfw_map_find(&pattern->names, name);
    return entry ? (uint32_t)entry->index + 1 : 0;
}

#endif
