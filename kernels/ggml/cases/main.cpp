// The probe for suites of kind `ggml-cases`, which runs the cases of a checkout's own test-backend-ops.
// Its arguments are the folders that hold the arm's libraries.
//
// After `--list FIRST` it prints a line of JSON for each case from that index on, and ends.
#include <array>

#include "../serve.hpp"
#include "case_kernel.hpp"
#include "catalogue.hpp"
#include "joined_writes.hpp"

static JoinedWrites writes;

void write_for_harness(ggml_tensor * tensor, const void * data, size_t offset, size_t size) { writes.add(tensor, data, offset, size); }
void finish_writing() { writes.flush(); }

void read_for_harness(const ggml_tensor * tensor, void * data, size_t offset, size_t size) {
    writes.flush();
    ggml_backend_tensor_get(tensor, data, offset, size);
}

void fill_for_harness(ggml_tensor * tensor, float low, float high) {
    writes.flush();
    const bool is_result = tensor->op != GGML_OP_NONE && !tensor->view_src;
    if (!is_result) fill_uniformly(tensor, low, high);
}

uint32_t draw_for_harness() { return uint32_t(case_random.next() >> 32); }

void shuffle_words_for_harness(void * words, uint32_t count, uint64_t seed) {
    using Word = std::array<char, 4>;
    kd::Random random(seed);
    for (uint32_t left = count; left > 1; left--) std::swap(((Word *) words)[left - 1], ((Word *) words)[random.below(left)]);
}

namespace {

// Made on first use, when the backends are loaded.
const Catalogue & catalogue() {
    static const Catalogue all;
    return all;
}

// As most of a model's nodes are: on whole tensors of f32, into a fresh one.
bool is_ordinary(const CaseGraph & graph) {
    for (const ggml_tensor * node : graph.work) {
        for (const ggml_tensor * source : node->src) {
            if (source && (!ggml_is_contiguous(source) || (source->type != GGML_TYPE_F32 && !is_integer(source->type)))) return false;
        }
    }
    return graph.overwritten().empty();
}

void list(const Device & device, size_t first) {
    using kd::detail::json;
    for (size_t index = first; index < catalogue().cases.size(); index++) {
        HarnessCase & definition = *catalogue().cases[index];
        const CaseGraph graph(definition);
        std::string parameters;
        for (const auto & [key, value] : catalogue().parameters(index)) {
            parameters += (parameters.empty() ? "" : ",") + json(key) + ":" + json(value);
        }
        const bool runs = !graph.work.empty() && graph.is_supported_by(device.handle);
        std::printf("\n{\"index\":%zu,\"op\":%s,\"params\":{%s},\"runs\":%d,\"perf\":%d,\"ordinary\":%d,\"bytes\":%.0f,\"flops\":%.0f}\n",
                    index, json(as_word(graph.built.op)).c_str(), parameters.c_str(), runs, definition.from_perf_list,
                    is_ordinary(graph), graph.bytes, graph.flops);
        std::fflush(stdout);  // so that a case that aborts can be told
    }
}

Resize resize_of(const kd::Cell & cell) {
    Resize resize;
    if (!cell.params.count("resized")) return resize;
    std::istringstream text(cell.text("resized"));
    char times = 0;
    text >> resize.row_length >> times >> resize.rows;
    const auto is_valid = [](int64_t extent) { return extent >= 1 && extent <= 1 << 20; };
    if (!text || times != 'x' || !is_valid(resize.row_length) || !is_valid(resize.rows)) {
        throw kd::Unsupported("resized must be a row's length and a count of rows, such as 4096x512");
    }
    return resize;
}

kd::Kernel prepare(const Device & device, const kd::Cell & cell) {
    const auto definition = catalogue().find(cell);
    const Resize resize = definition->resize = resize_of(cell);
    if (resize) {
        // The case may view only a fixed part of its tensors, or its work may grow with their square.
        const CaseGraph graph(*definition);
        const double elements = double(resize.row_length) * resize.rows;
        if (graph.bytes < 2 * elements || graph.bytes > 128 * elements || graph.flops > 1000 * elements) {
            throw kd::Unsupported("this case cannot be resized");
        }
    }
    return CaseKernel::wrap(std::make_shared<CaseKernel>(device, definition, cell));
}

}  // namespace

int main(int count, char ** arguments) {
    std::vector<std::string> folders(arguments + 1, arguments + count);
    const auto option = std::find(folders.begin(), folders.end(), "--list");
    if (option == folders.end()) return with_device(folders, [](Device & device) { serve_on(device, prepare); });
    const size_t first = std::stoul(folders.back());
    return with_device({folders.begin(), option}, [&](Device & device) { list(device, first); });
}
