/*
 * call_tree.h - the CallTree of dftracer-utils, over <pfw/call_tree.h>. C++17; link with libpfw.
 *
 * Warnings, and the cause of each `false`, go to standard error.
 */
#ifndef PFW_DFTRACER_UTILS_CALL_TREE_CALL_TREE_H
#define PFW_DFTRACER_UTILS_CALL_TREE_CALL_TREE_H

#include <pfw/call_tree.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace dftracer::utils::call_tree
{

struct CallTreeNodeInfo {
    std::uint64_t id = 0; // 0 if there is no such node
    std::string name;
    std::string category;
    std::uint64_t start_time_us = 0;
    std::uint64_t duration_us = 0;
    int level = 0;
    std::uint64_t parent_id = 0;
    size_t num_children = 0;
    std::vector<std::uint64_t> children_ids;
    std::unordered_map<std::string, std::string> args; // with pid and tid

    std::int64_t start_ns = 0, duration_ns = 0, self_ns = 0;
    std::string host;
};

struct CallTreeStats {
    size_t total_nodes = 0;
    size_t num_levels = 0;
    size_t num_leaf_nodes = 0;
    size_t num_processes = 0;
    int max_depth = 0;
    std::vector<double> avg_time_per_level_us;
    std::vector<size_t> nodes_per_level;
    size_t num_threads = 0;
};

class CallTree
{
  public:
    // Finds the traces, also in subdirectories. A pattern with no wildcard is a part of the name.
    bool load_from_directory(const std::string &directory, const std::string &pattern = "*")
    {
        return open({directory}, pattern.c_str());
    }

    bool load_from_files(const std::vector<std::string> &paths)
    {
        return open(paths, nullptr);
    }

    // False also if some file could not be read; the tree then has the others.
    bool generate(const std::string &query = "")
    {
        pfw_filter filter = PFW_INIT(pfw_filter);
        filter.query = query.c_str();
        pfw_tree *tree = nullptr;
        pfw_error err;
        pfw_status status = pfw_tree_build(trace_.get(), &filter, nullptr, &tree, &err);
        tree_.reset(tree, pfw_tree_free);
        return succeeded(status, err);
    }

    bool is_generated() const
    {
        return tree_ != nullptr;
    }

    CallTreeStats get_statistics() const
    {
        pfw_tree_statistics s = stats();
        return {s.total_nodes,
                s.num_levels,
                s.num_leaf_nodes,
                s.num_processes,
                s.num_levels ? static_cast<int>(s.num_levels - 1) : 0,
                {s.avg_time_per_level_us, s.avg_time_per_level_us + s.num_levels},
                {s.nodes_per_level, s.nodes_per_level + s.num_levels},
                s.num_threads};
    }

    size_t num_nodes() const
    {
        return stats().total_nodes;
    }

    void print_statistics(FILE *stream = stdout) const
    {
        print(PFW_TREE_STATISTICS, 0, stream);
    }

    // A max_depth of 0 is all levels.
    void print_depth_first(int max_depth = 0, FILE *stream = stdout) const
    {
        print(PFW_TREE_TEXT, max_depth, stream);
    }

    bool print_depth_first_to_file(const std::string &path, int max_depth = 0) const
    {
        return save(PFW_TREE_TEXT, path, max_depth);
    }

    bool save(pfw_tree_layout layout, const std::string &path, int max_depth = 0) const
    {
        pfw_output output = PFW_INIT(pfw_output);
        output.path = path.c_str();
        return write(layout, max_depth, output);
    }

    // Replaces the tree with a saved one.
    bool load(const std::string &path)
    {
        pfw_tree *tree = nullptr;
        pfw_error err;
        pfw_status status = pfw_tree_load(path.c_str(), &tree, &err);
        tree_.reset(tree, pfw_tree_free);
        return succeeded(status, err);
    }

    std::vector<CallTreeNodeInfo> get_nodes_depth_first() const
    {
        std::vector<CallTreeNodeInfo> nodes(num_nodes());
        for (size_t i = 0; i < nodes.size(); i++)
            nodes[i] = get_node_by_id(i + 1);
        return nodes;
    }

    std::vector<CallTreeNodeInfo> get_all_nodes() const
    {
        return get_nodes_depth_first();
    }

    CallTreeNodeInfo get_node_by_id(std::uint64_t id) const
    {
        pfw_tree_node found = node(id);
        CallTreeNodeInfo info;
        if (!found.id)
            return info;
        info.id = id;
        info.name.assign(found.name, found.name_size);
        info.category.assign(found.category, found.category_size);
        info.start_time_us =
            static_cast<std::uint64_t>(std::max<std::int64_t>(found.start_ns, 0) / 1000);
        info.duration_us = static_cast<std::uint64_t>(found.duration_ns / 1000);
        info.level = static_cast<int>(found.level);
        info.parent_id = found.parent_id;
        info.num_children = found.num_children;
        info.start_ns = found.start_ns;
        info.duration_ns = found.duration_ns;
        info.self_ns = found.self_ns;
        for (std::uint64_t child = found.first_child_id; child; child = node(child).next_sibling_id)
            info.children_ids.push_back(child);
        pfw_tree_thread owner = thread(found.thread);
        info.host = owner.host ? owner.host : "";
        info.args = {{"pid", std::to_string(owner.pid)}, {"tid", std::to_string(owner.tid)}};
        add_args(info);
        return info;
    }

    // Sorted, and each once. These keep an id's low 32 bits; the _wide ones keep all.
    std::vector<std::uint32_t> get_process_ids() const
    {
        return ids<std::uint32_t>(nullptr);
    }

    std::vector<std::uint32_t> get_thread_ids(std::uint32_t pid) const
    {
        return ids(&pid);
    }

    // From every host that has such a thread.
    std::vector<CallTreeNodeInfo> get_root_nodes(std::uint32_t pid, std::uint32_t tid) const
    {
        return roots(pid, tid);
    }

    std::vector<std::uint64_t> get_process_ids_wide() const
    {
        return ids<std::uint64_t>(nullptr);
    }

    std::vector<std::uint64_t> get_thread_ids_wide(std::uint64_t pid) const
    {
        return ids(&pid);
    }

    std::vector<CallTreeNodeInfo> get_root_nodes_wide(std::uint64_t pid, std::uint64_t tid) const
    {
        return roots(pid, tid);
    }

    // What save_binary and save_arrow take.
    const CallTree &internal_tree() const
    {
        return *this;
    }

  private:
    std::shared_ptr<pfw_trace> trace_;
    std::shared_ptr<pfw_tree> tree_;

    static void show(void *, pfw_severity, const char *message)
    {
        std::fprintf(stderr, "call_tree: %s\n", message);
    }

    static bool succeeded(pfw_status status, const pfw_error &err)
    {
        if (status != PFW_OK)
            show(nullptr, PFW_ERROR, err.message);
        return status == PFW_OK;
    }

    bool open(const std::vector<std::string> &paths, const char *pattern)
    {
        std::vector<const char *> list;
        list.reserve(paths.size());
        for (const std::string &path : paths)
            list.push_back(path.c_str());
        pfw_options options = PFW_INIT(pfw_options);
        options.pattern = pattern;
        options.on_message = show;
        pfw_trace *trace = nullptr;
        pfw_error err;
        pfw_status status = pfw_trace_open(list.data(), list.size(), &options, &trace, &err);
        trace_.reset(trace, pfw_trace_close);
        tree_.reset();
        return succeeded(status, err);
    }

    bool write(pfw_tree_layout layout, int max_depth, const pfw_output &output) const
    {
        pfw_tree_write_options options = PFW_INIT(pfw_tree_write_options);
        options.layout = layout;
        options.max_depth = static_cast<std::uint32_t>(std::max(max_depth, 0));
        pfw_error err;
        return succeeded(pfw_tree_write(tree_.get(), &options, &output, &err), err);
    }

    void print(pfw_tree_layout layout, int max_depth, FILE *stream) const
    {
        pfw_output output = PFW_INIT(pfw_output);
        output.user = stream;
        output.write = [](void *to, const char *data, size_t size) {
            return std::fwrite(data, 1, size, static_cast<FILE *>(to)) == size ? 0 : EIO;
        };
        write(layout, max_depth, output);
    }

    pfw_tree_statistics stats() const
    {
        pfw_tree_statistics found = PFW_INIT(pfw_tree_statistics);
        if (tree_)
            pfw_tree_get_statistics(tree_.get(), &found);
        return found;
    }

    pfw_tree_node node(std::uint64_t id) const
    {
        pfw_tree_node found = PFW_INIT(pfw_tree_node);
        pfw_tree_get_node(tree_.get(), id, &found, nullptr);
        return found;
    }

    pfw_tree_thread thread(std::uint64_t index) const
    {
        pfw_tree_thread found = PFW_INIT(pfw_tree_thread);
        pfw_tree_get_thread(tree_.get(), index, &found, nullptr);
        return found;
    }

    void add_args(CallTreeNodeInfo &info) const
    {
        struct Sink {
            CallTreeNodeInfo *info;
            bool failed;
        } sink{&info, false};
        auto add = [](void *user, const pfw_tree_arg *arg) noexcept {
            auto *to = static_cast<Sink *>(user);
            try { // an exception must not pass through C
                to->info->args[{arg->key, arg->key_size}].assign(arg->text, arg->text_size);
            } catch (const std::exception &) {
                to->failed = true;
            }
        };
        if (pfw_tree_each_arg(tree_.get(), info.id, add, &sink, nullptr) != PFW_OK || sink.failed)
            throw std::bad_alloc();
    }

    // The tids of *pid, or without one the pids.
    template <typename Id> std::vector<Id> ids(const Id *pid) const
    {
        std::vector<Id> found;
        for (std::uint64_t i = 0, count = stats().num_threads; i < count; i++) {
            pfw_tree_thread t = thread(i);
            if (!pid || static_cast<Id>(t.pid) == *pid)
                found.push_back(static_cast<Id>(pid ? t.tid : t.pid));
        }
        std::sort(found.begin(), found.end());
        found.erase(std::unique(found.begin(), found.end()), found.end());
        return found;
    }

    template <typename Id> std::vector<CallTreeNodeInfo> roots(Id pid, Id tid) const
    {
        std::vector<CallTreeNodeInfo> found;
        for (std::uint64_t i = 0, count = stats().num_threads; i < count; i++) {
            pfw_tree_thread t = thread(i);
            bool is_wanted = static_cast<Id>(t.pid) == pid && static_cast<Id>(t.tid) == tid;
            for (std::uint64_t id = is_wanted ? t.first_id : 0; id; id = node(id).next_sibling_id)
                found.push_back(get_node_by_id(id));
        }
        return found;
    }
};

inline bool save_binary(const CallTree &tree, const std::string &path)
{
    return tree.save(PFW_TREE_BINARY, path);
}

inline bool save_arrow(const CallTree &tree, const std::string &path)
{
    return tree.save(PFW_TREE_ARROW, path);
}

// Each is null if the file cannot be loaded.
inline std::unique_ptr<CallTree> load_binary(const std::string &path)
{
    auto tree = std::make_unique<CallTree>();
    return tree->load(path) ? std::move(tree) : nullptr;
}

inline std::unique_ptr<CallTree> load_arrow(const std::string &path)
{
    return load_binary(path);
}

} // namespace dftracer::utils::call_tree

#endif
