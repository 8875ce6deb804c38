// Turns the description of one execution into a kernel that the protocol can time and check.
#pragma once

#include "compute.hpp"

using Outputs = std::vector<ggml_tensor *>;

struct Workload {
    // Adds the nodes of one execution. Executions may differ in their inputs, but not in their shapes.
    std::function<Outputs(ggml_context *, int64_t execution)> build;
    // Compares the outputs of an execution with a reference.
    std::function<kd::Check(const Outputs &, int64_t execution)> check;
    int64_t variants = 1;  // executions until the inputs come round again
    double flops = 0, bytes = 0;
    kd::Details details = {};
};

// Each file of operations/ adds itself here, so that the probe can be compiled without any of them.
struct Operation {
    using Maker = Workload (*)(const Device &, const kd::Cell &);
    static inline std::map<std::string, Maker> compiled;

    Operation(const std::string & name, Maker make) { compiled[name] = make; }
};

// On a GPU all executions stand in one fixed graph, so that it is captured once and its launch is
// shared, as in a model. A CPU gains nothing from that and is slow, so each has a graph of its own.
class Executions {
  public:
    Executions(const Device & device, Workload workload) : device_(device), workload_(std::move(workload)) {
        const int64_t count = device.is_gpu() ? gpu_batch() : workload_.variants;
        const int64_t graphs = device.is_gpu() ? 1 : count;
        const size_t graph_size = 2 * most_tensors * count / graphs;
        owner_.emplace(0, graphs * ggml_graph_overhead_custom(graph_size, false));
        for (int64_t execution = 0; execution < count; execution++) {
            if (execution < graphs) graphs_.push_back(ggml_new_graph_custom(*owner_, graph_size, false));
            last_outputs_ = workload_.build(nodes_.emplace_back(most_tensors), execution);
            for (ggml_tensor * output : last_outputs_) ggml_build_forward_expand(graphs_.back(), output);
            if (execution > 0) {
                nodes_.back().share_memory_with(nodes_[0]);
                continue;
            }
            for (int i = 0; i < ggml_graph_n_nodes(graphs_[0]); i++) require_support(device, ggml_graph_node(graphs_[0], i));
            nodes_[0].allocate(device.default_buffer_type());
        }
        ggml_build_forward_expand(graphs_.back(), end_mark(nodes_.back(), last_outputs_[0]));
    }

    int64_t batch() const { return int64_t(nodes_.size() / graphs_.size()); }
    void run() { compute(device_.backend, graphs_[calls_++ % graphs_.size()]); }

    // The graph is the one that was timed: a stale capture or a race would not show in a fresh one.
    kd::Check check() {
        ggml_backend_buffer_clear(nodes_[0].buffer(), 0xff);  // NaN as a float, -1 as an index
        compute(device_.backend, graphs_.back());
        ggml_backend_synchronize(device_.backend);
        return workload_.check(last_outputs_, int64_t(nodes_.size()) - 1);
    }

  private:
    static constexpr size_t most_tensors = 16;  // of one execution
    const Device & device_;
    Workload workload_;
    std::vector<Tensors> nodes_;
    std::optional<Tensors> owner_;
    std::vector<ggml_cgraph *> graphs_;
    Outputs last_outputs_;
    size_t calls_ = 0;

    int64_t gpu_batch() const {
        const int64_t wanted = executions_in_a_gpu_graph(workload_.flops, workload_.bytes);
        return (wanted + workload_.variants - 1) / workload_.variants * workload_.variants;
    }
};

inline kd::Kernel make_kernel(const Device & device, Workload workload) {
    kd::Kernel kernel;
    kernel.flops = workload.flops;
    kernel.bytes = workload.bytes;
    kernel.details = workload.details;
    const auto executions = std::make_shared<Executions>(device, std::move(workload));
    kernel.batch = executions->batch();
    kernel.run = [executions] { executions->run(); };
    kernel.check = [executions] { return executions->check(); };
    kernel.synchronize = [&device] { ggml_backend_synchronize(device.backend); };
    return kernel;
}
