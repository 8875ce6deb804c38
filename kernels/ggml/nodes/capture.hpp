// Describes a node of a running graph, and copies or summarises its inputs.
#pragma once

#include "../cases/elements.hpp"
#include "../cases/work.hpp"
#include "node_file.hpp"

inline const ggml_tensor * owner_of(const ggml_tensor * tensor) { return tensor->view_src ? tensor->view_src : tensor; }

inline bool holds_weights(const ggml_tensor * tensor) {
    return tensor->buffer && ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}

class CapturedNode {
  public:
    NodeFile file;

    explicit CapturedNode(const ggml_tensor * node) : node_(node) {
        file.op = ggml_op_name(node->op);
        file.parameters.assign(std::begin(node->op_params), std::end(node->op_params));
        add(Operand::result, node);
        for (int slot = 0; slot < GGML_MAX_SRC; slot++) {
            if (node->src[slot]) add(slot, node->src[slot]);
        }
    }

    // The node's sources must have been computed, and the node itself not yet.
    void read_inputs() {
        for (size_t i = 0; i < owners_.size(); i++) {
            if (owners_[i] != node_) read(owners_[i], file.storages[i]);
        }
    }

  private:
    static constexpr size_t largest_copied = 1 << 20;

    const ggml_tensor * node_;
    std::vector<const ggml_tensor *> owners_;

    template <typename Number> static Dimensions dimensions(const Number * values) {
        Dimensions copy;
        std::copy_n(values, copy.size(), copy.begin());
        return copy;
    }

    void add(int slot, const ggml_tensor * tensor) {
        const ggml_tensor * owner = owner_of(tensor);
        const size_t storage = std::find(owners_.begin(), owners_.end(), owner) - owners_.begin();
        if (storage == owners_.size()) {
            owners_.push_back(owner);
            file.storages.push_back({ggml_type_name(owner->type), dimensions(owner->ne), holds_weights(owner)});
        }
        file.operands.push_back({slot, storage, tensor != owner, dimensions(tensor->ne), dimensions(tensor->nb), tensor->view_offs});
    }

    void read(const ggml_tensor * owner, Storage & storage) const {
        // Old values in a cache would drown the error of the few rows that are written.
        const bool only_written = is_named(node_, "SET_ROWS") || is_named(node_, "CPY");
        if (only_written && owner == owner_of(node_) && owner != owner_of(node_->src[0])) {
            storage.low = storage.high = 0;
            return;
        }
        // A buffer that rearranges weights gives nothing back.
        if (ggml_is_quantized(owner->type) || (holds_weights(owner) && owner->type != GGML_TYPE_F32)) return;
        if (is_integer(owner->type) || ggml_nbytes(owner) <= largest_copied || !summarise(owner, storage)) {
            storage.bytes = bytes_of(bytes_in(owner));
        }
    }

    // Finds a range with the values' mean and spread. A mask, with its infinities, has none.
    static bool summarise(const ggml_tensor * owner, Storage & storage) {
        const std::vector<float> values = values_in(owner);
        double sum = 0, squares = 0;
        for (const float value : values) sum += value, squares += double(value) * value;
        if (!std::isfinite(squares)) return false;
        const double mean = sum / values.size(), reach = std::sqrt(3 * std::fmax(squares / values.size() - mean * mean, 0));
        const auto [least, most] = std::minmax_element(values.begin(), values.end());
        storage.low = float(std::fmax(mean - reach, *least));  // so that a gate keeps its sign
        storage.high = float(std::fmin(mean + reach, *most));
        return true;
    }
};
