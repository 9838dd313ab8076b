/* json.h - small steps of writing JSON, beyond those of json/writer.h. */
#ifndef PFW_OPS_DIAGNOSE_REPORT_JSON_H
#define PFW_OPS_DIAGNOSE_REPORT_JSON_H

#include "ops/diagnose/measure/profile.h"
#include "json/writer.h"

/* Opens the next object of an array. */
static inline void pfw_json_next_object(pfw_buf *out)
{
    pfw_buf_string(out, out->size && out->data[out->size - 1] == '[' ? "{" : ",{");
}

/* Text with no data is null. */
static inline void pfw_json_put_text(pfw_buf *out, const char *key, pfw_text text)
{
    pfw_json_put_value(out, key, text.data ? pfw_text_value(PFW_STRING, text) : PFW_NO_VALUE);
}

static inline void pfw_json_put_seconds(pfw_buf *out, const char *key, pfw_wide ns)
{
    pfw_json_put_wide(out, key, ns, 9);
}

/* Its rank, host, pid and command. */
void pfw_json_put_process(pfw_buf *out, const pfw_profile *profile,
                          const pfw_process_figures *process);

#endif
