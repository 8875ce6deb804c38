// Preloaded into a program that computes graphs with ggml's scheduler. After each graph it lists that
// graph's distinct nodes, as cells, in the file KERNELDELTA_NODE_LIST. Base also saves each node's inputs.
#include <dlfcn.h>

#include "capture.hpp"

namespace {

std::map<std::string, int> counts;  // by cell, in the graph that is being computed

std::string shape_of(const ggml_tensor * tensor) {
    std::string shape = std::to_string(tensor->ne[0]);
    for (int axis = 1; axis < ggml_n_dims(tensor); axis++) shape += "x" + std::to_string(tensor->ne[axis]);
    return shape;
}

// A product with weights becomes a cell of the hand-written probe, which places and rotates them as a model does.
std::string product_cell(const ggml_tensor * node) {
    const bool routed = node->op == GGML_OP_MUL_MAT_ID;
    if (!routed && node->op != GGML_OP_MUL_MAT) return "";
    const ggml_tensor *weights = node->src[0], *inputs = node->src[1];
    if (!holds_weights(weights) || weights->view_src || inputs->type != GGML_TYPE_F32 || !ggml_is_contiguous(inputs)) return "";
    if (!routed && !(ggml_is_matrix(weights) && ggml_is_matrix(inputs))) return "";
    std::ostringstream cell;
    cell << ggml_op_name(node->op) << " type=" << ggml_type_name(weights->type) << " m=" << weights->ne[1] << " k=" << weights->ne[0];
    if (routed) cell << " experts=" << weights->ne[2] << " used=" << node->ne[1] << (inputs->ne[1] > 1 ? " inputs=own" : "");
    cell << " n=" << inputs->ne[routed ? 2 : 1];
    return cell.str();
}

std::string node_cell(const ggml_tensor * node) {
    CapturedNode captured(node);
    char name[16];
    std::snprintf(name, sizeof name, "%08x", unsigned(kd::hash(ggml_op_desc(node) + captured.file.layout()) >> 32));
    const std::string path = shared_path(name + std::string(".node"));
    if (may_share() && !std::ifstream(path)) {
        captured.read_inputs();
        std::ostringstream content;
        captured.file.write(content);
        save_whole(path, {content.str()});
    }
    std::string sources;
    for (const ggml_tensor * source : node->src) {
        if (source) sources += (sources.empty() ? "" : "+") + std::string(ggml_type_name(source->type)) + ":" + shape_of(source);
    }
    return std::string(ggml_op_desc(node)) + " type=" + ggml_type_name(node->type) + " ne=" + shape_of(node) +
           " of=" + (sources.empty() ? "none" : sources.substr(0, 200)) + " node=" + name;
}

// With a GPU, the few nodes that stay on the host are not the card's work.
bool is_on_the_device(ggml_backend_sched_t scheduler, ggml_tensor * node) {
    const auto on_gpu = [](ggml_backend_t backend) { return Device::is_gpu(ggml_backend_get_device(backend)); };
    return !on_gpu(ggml_backend_sched_get_backend(scheduler, 0)) || on_gpu(ggml_backend_sched_get_tensor_backend(scheduler, node));
}

// Asking to see every node makes the scheduler compute them one by one, so that sources are ready when it asks.
bool observe(ggml_tensor * node, bool asking, void * scheduler) {
    const bool calls_a_pointer = std::strstr(ggml_op_name(node->op), "CUSTOM");
    if (asking && computes(node) && !calls_a_pointer && is_on_the_device(ggml_backend_sched_t(scheduler), node)) {
        const std::string product = product_cell(node);
        counts[product.empty() ? node_cell(node) : product]++;
    }
    return !asking || may_share();
}

}  // namespace

extern "C" ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t scheduler, ggml_cgraph * graph) {
    counts.clear();
    ggml_backend_sched_set_eval_callback(scheduler, observe, scheduler);
    const auto status = decltype(&ggml_backend_sched_graph_compute_async)(dlsym(RTLD_NEXT, __func__))(scheduler, graph);
    std::ofstream list(variable("KERNELDELTA_NODE_LIST"));
    for (const auto & [cell, count] : counts) list << count << ' ' << cell << '\n';
    return status;
}
