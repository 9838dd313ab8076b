/* phrases.h - quantities as words for a sentence. */
#ifndef PFW_OPS_DIAGNOSE_RULES_PHRASES_H
#define PFW_OPS_DIAGNOSE_RULES_PHRASES_H

typedef struct {
    char text[48];
} pfw_phrase;

pfw_phrase pfw_time_phrase(double ns);
pfw_phrase pfw_bytes_phrase(double bytes);
pfw_phrase pfw_percent_phrase(double share);
pfw_phrase pfw_number_phrase(double number); /* with commas, or with up to two decimals */

#define PFW_TIME(ns) pfw_time_phrase((double)(ns)).text
#define PFW_BYTES(bytes) pfw_bytes_phrase((double)(bytes)).text
#define PFW_PERCENT(share) pfw_percent_phrase(share).text
#define PFW_FIGURE(number) pfw_number_phrase((double)(number)).text

#endif
