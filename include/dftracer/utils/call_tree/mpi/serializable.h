/* serializable.h - where dftracer-utils declares save_binary, save_arrow and their loaders. */
#ifndef PFW_DFTRACER_UTILS_CALL_TREE_MPI_SERIALIZABLE_H
#define PFW_DFTRACER_UTILS_CALL_TREE_MPI_SERIALIZABLE_H

#include <dftracer/utils/call_tree/call_tree.h>

#endif
