// A case's tensors and graph, from building them to their state before an execution.
#pragma once

#include "../compute.hpp"
#include "case.hpp"
#include "elements.hpp"
#include "work.hpp"

class CaseGraph {
    static constexpr size_t most_tensors = 1024;
    Tensors context_{most_tensors, 2 * ggml_graph_overhead()}, weights_{most_tensors};  // a case may make a graph too

  public:
    const BuiltCase built;
    ggml_cgraph * const graph = ggml_new_graph(context_);
    std::vector<ggml_tensor *> work;  // the nodes that compute something
    double flops = 0, bytes = 0;

    // Allocates nothing.
    explicit CaseGraph(Case & definition) : built(definition.build(context_, weights_)), definition_(definition) {
        ggml_build_forward_expand(graph, built.output);
        for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
            ggml_tensor * node = ggml_graph_node(graph, i);
            if (!computes(node)) continue;
            work.push_back(node);
            flops += flops_of(node);
            bytes += bytes_moved_by(node);
        }
        flops = std::max(flops, built.flops);
    }

    std::vector<ggml_tensor *> tensors() const {
        auto all = context_.all();
        for (ggml_tensor * weight : weights_.all()) all.push_back(weight);
        return all;
    }

    bool is_supported_by(ggml_backend_dev_t device) const {
        const auto supported = [&](const ggml_tensor * node) { return ggml_backend_dev_supports_op(device, node); };
        return std::all_of(work.begin(), work.end(), supported);
    }

    // The inputs that an execution may overwrite. A node that works in place may also keep state in its others.
    std::vector<ggml_tensor *> overwritten() const {
        std::vector<ggml_tensor *> inputs;
        for (ggml_tensor * node : work) {
            if (!node->view_src || !is_input(node->view_src)) continue;
            inputs.push_back(node->view_src);
            for (ggml_tensor * source : node->src) {
                if (source && is_input(source) && ggml_are_same_shape(source, node)) inputs.push_back(source);
            }
        }
        return inputs;
    }

    void allocate_and_fill(const Device & device, uint64_t seed) {
        anchor_ = ggml_new_tensor_1d(context_, GGML_TYPE_F32, 1);
        std::vector<Tensors *> owners = {&context_};
        if (!weights_.all().empty()) owners.insert(owners.begin(), &weights_);  // first, since the others may view them
        for (Tensors * owner : owners) {
            owner->allocate(device.default_buffer_type());
            if (owner == &weights_) ggml_backend_buffer_set_usage(owner->buffer(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
            ggml_backend_buffer_clear(owner->buffer(), 0);  // a case may fill only a part of an input
        }
        case_random = kd::Random(seed);
        std::srand(unsigned(seed));
        for (Tensors * owner : owners) definition_.fill(*owner);
        for (ggml_tensor * guard : built.guards) set_bytes(guard, std::string(ggml_nbytes(guard), guard_byte));
        for (ggml_tensor * input : overwritten()) originals_[input] = bytes_in(input);
    }

    // So many executions in one graph, as a GPU is given them.
    ggml_cgraph * repeated(int64_t executions) {
        const int nodes = ggml_graph_n_nodes(graph);
        const size_t size = nodes * executions + 2 * most_tensors;
        ggml_context * owner = repeated_.emplace(1, ggml_graph_overhead_custom(size, false));
        ggml_cgraph * longer = ggml_new_graph_custom(owner, size, false);
        ggml_build_forward_expand(longer, built.output);
        for (int64_t i = nodes; i < nodes * executions; i++) ggml_graph_add_node(longer, ggml_graph_node(graph, int(i % nodes)));
        ggml_build_forward_expand(longer, end_mark(owner, anchor_));
        return longer;
    }

    void restore_inputs() const {
        for (const auto & [input, original] : originals_) set_bytes(input, bytes_of(original));
    }

    // What an execution leaves unwritten is then NaN as a float, and -1 as an index.
    void poison_results() const {
        for (ggml_tensor * node : work) {
            if (!node->view_src) set_bytes(node, std::string(ggml_nbytes(node), '\xff'));
        }
    }

    bool guards_are_intact() const {
        return std::all_of(built.guards.begin(), built.guards.end(), [](const ggml_tensor * guard) {
            return bytes_in(guard) == std::vector<char>(ggml_nbytes(guard), guard_byte);
        });
    }

    uint64_t digest_of_inputs() const {
        uint64_t digest = 1;
        for (const ggml_tensor * tensor : tensors()) {
            const bool is_guard = std::count(built.guards.begin(), built.guards.end(), tensor);
            if (is_input(tensor) && !is_guard && tensor != anchor_) digest = digest_of(bytes_of(bytes_in(tensor)), digest);
        }
        return digest;
    }

    static bool is_input(const ggml_tensor * tensor) { return tensor->op == GGML_OP_NONE && !tensor->view_src; }

  private:
    static constexpr char guard_byte = 0x5a;
    Case & definition_;
    ggml_tensor * anchor_ = nullptr;
    std::optional<Tensors> repeated_;
    std::map<ggml_tensor *, std::vector<char>> originals_;
};
