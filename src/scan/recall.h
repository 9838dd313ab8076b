/* recall.h - asks the index what it knows of files, which spares opening each of them. */
#ifndef PFW_SCAN_RECALL_H
#define PFW_SCAN_RECALL_H

#include "scan/trace.h"

/* Sets the openings of the dataset's files, if they are so many that this pays. It cannot fail. */
void pfw_recall_openings(pfw_trace *trace);

#endif
