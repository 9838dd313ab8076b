// Uses the C++ wrapper as a program written for dftracer-utils would.
#include <dftracer/utils/call_tree/call_tree.h>
#include <dftracer/utils/call_tree/mpi/serializable.h>

using namespace dftracer::utils::call_tree;

int main(int argc, char **argv)
{
    CallTree tree;
    if (argc != 2 || !tree.load_from_directory(argv[1], "*.pfw.gz") || !tree.generate())
        return 1;
    tree.print_statistics();
    tree.print_depth_first(1);
    for (auto pid : tree.get_process_ids())
        for (auto tid : tree.get_thread_ids(pid))
            printf("pid %u: %zu roots\n", pid, tree.get_root_nodes(pid, tid).size());

    CallTreeNodeInfo node = tree.get_nodes_depth_first().at(1);
    printf("%s of %lu us under %lu: ret=%s ok=%s\n", node.name.c_str(), node.duration_us,
           node.parent_id, node.args["ret"].c_str(), node.args["ok"].c_str());

    CallTreeNodeInfo root = tree.get_node_by_id(node.parent_id);
    printf("%s at %lu, level %d, has %zu: %lu\n", root.category.c_str(), root.start_time_us,
           root.level, root.num_children, root.children_ids.at(0));
    CallTreeStats stats = tree.get_statistics();
    printf("%zu nodes, %zu levels, %zu leaves, %zu processes, %zu below, of %g us\n",
           stats.total_nodes, stats.num_levels, stats.num_leaf_nodes, stats.num_processes,
           stats.nodes_per_level.at(1), stats.avg_time_per_level_us.at(1));

    if (!tree.print_depth_first_to_file("tree.txt", 5) ||
        !save_binary(tree.internal_tree(), "tree.calltree") ||
        !save_arrow(tree.internal_tree(), "tree.arrow"))
        return 1;
    printf("loaded %zu and %zu\n", load_binary("tree.calltree")->num_nodes(),
           load_arrow("tree.arrow")->num_nodes());
}
