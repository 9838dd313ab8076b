/* text.h - what the reports for a terminal share. */
#ifndef PFW_OPS_DIAGNOSE_REPORT_TEXT_H
#define PFW_OPS_DIAGNOSE_REPORT_TEXT_H

#include "ops/diagnose/rules/findings.h"
#include "output/grid.h"

/* Appends a label and any text, in lines that fit a terminal. */
void pfw_put_paragraph(pfw_buf *out, size_t indent, const char *label, pfw_text text);
void pfw_put_health(const pfw_diagnosis *d, pfw_buf *out);

#endif
