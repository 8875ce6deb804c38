// Prints, as JSON, what one of the ggml probe's references gives, and the inputs that ggml would be given.
//
//   references LIBRARY_FOLDER < request
//
// The request's first line is a cell, such as `ROPE k=4 n=2`. The rest are numbers, for those that take any.
#include "ggml/operations/flash_attn_ext.hpp"
#include "ggml/operations/glu.hpp"
#include "ggml/operations/rms_norm.hpp"
#include "ggml/operations/rope.hpp"
#include "ggml/operations/soft_max.hpp"
#include "ggml/products.hpp"

namespace {

using Numbers = std::vector<double>;
using Reply = std::map<std::string, Numbers>;

Numbers values_of(const ggml_tensor * tensor) {
    if (tensor->type == GGML_TYPE_I32) {
        const auto integers = download<int32_t>(tensor);
        return Numbers(integers.begin(), integers.end());
    }
    const auto floats = decode(tensor->type, download<char>(tensor).data(), ggml_nelements(tensor));
    return Numbers(floats.begin(), floats.end());
}

// The numbers are pairs of an actual and an expected value.
Reply error_meter(const Numbers & numbers) {
    kd::ErrorMeter meter;
    for (size_t i = 0; i < numbers.size(); i += 2) meter.add(numbers[i], numbers[i + 1]);
    return {{"error", {meter.error()}}};
}

// The numbers are the rows, one after another. A second operand is read from the step's own graph node.
Reply chain_step(const Device & device, const kd::Cell & cell, const Numbers & numbers) {
    const Rows rows{device, cell};
    const Step step = ChainStep::compiled.at(cell.op)(rows);
    Reply reply;
    for (size_t first = 0; first < numbers.size(); first += rows.k) {
        Row row(numbers.begin() + first, numbers.begin() + first + rows.k);
        step.apply(row, first / rows.k);
        for (const double value : row) reply["output"].push_back(value);
    }
    const auto input = rows.operand(rows.extents(), "input");
    const Tensors context(1);
    const ggml_tensor * node = step.build(context, input->tensor);
    if (node->src[1]) reply["operand"] = values_of(node->src[1]);
    return reply;
}

WeightSpec weight_spec(const Device & device, const kd::Cell & cell, const std::string & role, int64_t k,
                       int64_t m, int64_t layers) {
    WeightSpec spec{role, type_named(cell.text("type")), k, m, layers};
    spec.buffer_type = device.default_buffer_type();
    return spec;
}

Reply matrix_product(const Device & device, const kd::Cell & cell) {
    const int64_t m = size(cell, "m"), n = size(cell, "n"), k = size(cell, "k"), experts = size(cell, "experts");
    const Weights weights(device, weight_spec(device, cell, "weights", k, m, experts));
    const Activations activations(device, {k, n}, cell.seed());
    const auto projections = activations.project(weights, experts * m);
    Reply reply;
    for (int64_t column = 0; column < n; column++) {
        for (const auto & projection : projections) reply["output"].push_back(activations.expected(projection, column));
    }
    const Tensors context(1);
    reply["activations"] = values_of(activations.alias(context)->view_src);
    reply["weights"] = values_of(weights.copy_for(0));
    return reply;
}

Reply attention(const Device & device, const kd::Cell & cell) {
    const int64_t head_size = size(cell, "hs"), heads = size(cell, "heads"), gqa = size(cell, "gqa");
    const int64_t kv = size(cell, "kv"), n = size(cell, "n");
    Attention attention{head_size, heads, gqa, kv, n, cell.text("mask") == "causal"};
    attention.keys = Weights::get(device, weight_spec(device, cell, "keys", head_size, heads / gqa, kv));
    attention.values = Weights::get(device, weight_spec(device, cell, "values", head_size, heads / gqa, kv));
    attention.queries = random_input(device, {head_size, heads, n}, cell.seed(), 5);
    Reply reply;
    for (int64_t query = 0; query < n; query++) {
        for (int64_t head = 0; head < heads; head++) {
            for (const double value : attention.expected(query, head)) reply["output"].push_back(value);
        }
    }
    reply["queries"] = values_of(attention.queries->tensor);
    reply["keys"] = values_of(attention.keys->copy_for(0));
    reply["values"] = values_of(attention.values->copy_for(0));
    if (attention.masked) {
        attention.make_mask(device);
        reply["mask"] = values_of(attention.mask->tensor);
    }
    return reply;
}

Reply answer(const std::string & library_folder, const kd::Cell & cell, const Numbers & numbers) {
    if (cell.op == "ErrorMeter") return error_meter(numbers);
    const Device device({library_folder});
    if (cell.op == "MUL_MAT") return matrix_product(device, cell);
    if (cell.op == "FLASH_ATTN_EXT") return attention(device, cell);
    return chain_step(device, cell, numbers);
}

// Each array is one string of numbers, since JSON has no NaN and no infinity.
void print(const Reply & reply) {
    const char * separator = "{";
    for (const auto & [name, numbers] : reply) {
        std::printf("%s\"%s\": \"", separator, name.c_str());
        for (const double number : numbers) std::printf("%.17g ", number);
        std::printf("\"");
        separator = ", ";
    }
    std::printf("}\n");
}

}  // namespace

int main(int, char ** arguments) {
    std::string first_line;
    std::getline(std::cin, first_line);
    std::istringstream words(first_line);
    const kd::Cell cell = kd::detail::read_cell(words);
    Numbers numbers;
    for (std::string word; std::cin >> word;) numbers.push_back(std::stod(word));  // unlike >>, stod reads nan
    print(answer(arguments[1], cell, numbers));
}
