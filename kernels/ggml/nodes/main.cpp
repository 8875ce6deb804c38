// The probe that computes single nodes of a model's graph again, from the files that recorder.cpp saved.
// Its arguments are the folders that hold the arm's libraries.
#include "../cases/case_kernel.hpp"
#include "../serve.hpp"
#include "node_file.hpp"

namespace {

template <typename Enum> Enum named(const std::string & name, int count, const char * (*name_of)(Enum)) {
    for (int index = 0; index < count; index++) {
        const char * own = name_of(Enum(index));
        if (own && name == own) return Enum(index);
    }
    throw kd::Unsupported("this revision has no " + name);
}

class RecordedNode : public Case {
  public:
    explicit RecordedNode(const std::string & path) {
        std::ifstream stream(path, std::ios::binary);
        if (!file_.read(stream)) throw kd::Failed("base recorded no such node");
    }

    BuiltCase build(ggml_context * context, ggml_context * weights) override {
        BuiltCase built;
        owners_.clear();
        for (const Storage & storage : file_.storages) {
            const ggml_type type = named(storage.type, GGML_TYPE_COUNT, ggml_type_name);
            owners_.push_back(ggml_new_tensor(storage.holds_weights ? weights : context, type, GGML_MAX_DIMS, storage.extents.data()));
            built.guards.push_back(ggml_new_tensor_1d(context, GGML_TYPE_F32, 1024));
        }
        node_ = tensor_for(file_.operands[0], context);
        node_->op = named(file_.op, GGML_OP_COUNT, ggml_op_name);
        node_->src[0] = nullptr;  // a view has its owner there
        std::copy_n(file_.parameters.begin(), std::min(file_.parameters.size(), std::size(node_->op_params)), node_->op_params);
        for (const Operand & operand : file_.operands) {
            if (operand.slot != Operand::result) node_->src[operand.slot] = tensor_for(operand, context);
        }
        built.output = node_;
        built.compared = {node_};
        return built;
    }

    void fill(ggml_context * context) override {
        for (ggml_tensor * tensor = ggml_get_first_tensor(context); tensor; tensor = ggml_get_next_tensor(context, tensor)) {
            const size_t index = std::find(owners_.begin(), owners_.end(), tensor) - owners_.begin();
            if (index == owners_.size() || tensor == node_) continue;
            const Storage & storage = file_.storages[index];
            if (!storage.bytes.empty()) set_bytes(tensor, storage.bytes);
            else if (storage.low != 0 || storage.high != 0) fill_uniformly(tensor, storage.low, storage.high);
        }
    }

    double error(const std::vector<float> & actual, const std::vector<float> & expected) override {
        const bool in_any_order = is_named(node_, "TOP_K");
        return in_any_order ? squared_error(sorted_by_row(actual), sorted_by_row(expected)) : squared_error(actual, expected);
    }

    // As test-backend-ops allows for such operations: backends round the inputs of a product differently.
    double limit(ggml_backend_t) override {
        const bool multiplies = flops_of(node_) > 0 || is_named(node_, "SSM_SCAN");
        return multiplies || ggml_is_quantized(node_->type) ? 5e-4 : node_->type == GGML_TYPE_F32 ? 1e-6 : 1e-5;
    }

  private:
    NodeFile file_;
    std::vector<ggml_tensor *> owners_;
    ggml_tensor * node_ = nullptr;

    ggml_tensor * tensor_for(const Operand & operand, ggml_context * context) const {
        ggml_tensor * owner = owners_.at(operand.storage);
        if (!operand.is_view) return owner;
        ggml_tensor * view = ggml_view_1d(context, owner, 0, operand.offset);
        std::copy(operand.extents.begin(), operand.extents.end(), view->ne);
        std::copy(operand.strides.begin(), operand.strides.end(), view->nb);
        return view;
    }

    std::vector<float> sorted_by_row(std::vector<float> values) const {
        for (auto row = values.begin(); row < values.end(); row += node_->ne[0]) std::sort(row, row + node_->ne[0]);
        return values;
    }
};

kd::Kernel prepare(const Device & device, const kd::Cell & cell) {
    const auto node = std::make_shared<RecordedNode>(shared_path(cell.text("node") + ".node"));
    return CaseKernel::wrap(std::make_shared<CaseKernel>(device, node, cell));
}

}  // namespace

int main(int count, char ** arguments) {
    return with_device({arguments + 1, arguments + count}, [](Device & device) { serve_on(device, prepare); });
}
