// The probe for suites of kind `ggml`. It is compiled against each arm's own headers and uses only
// ggml's public interface. Its arguments are the folders that hold the arm's libraries.
#include "attention.hpp"
#include "products.hpp"
#include "routing.hpp"
#include "rowwise.hpp"

namespace {

const std::map<std::string, Workload (*)(const Device &, const kd::Cell &)> operations = {
    {"MUL_MAT", mul_mat},
    {"MUL_MAT_ID", mul_mat_id},
    {"MUL_MAT+GLU", gate_up_glu},
    {"FLASH_ATTN_EXT", flash_attention},
    {"TOPK_MOE", top_k_moe},
};

const std::map<std::string, std::vector<StepMaker>> chains = {
    {"RMS_NORM", {rms_norm}},
    {"RMS_NORM+MUL", {rms_norm, mul}},
    {"RMS_NORM+MUL+ROPE", {rms_norm, mul, rope}},
    {"SOFT_MAX", {soft_max}},
    {"ROPE", {rope}},
    {"GLU", {glu}},
    {"ADD", {add}},
    {"CPY", {copy}},
};

Workload workload_of(const Device & device, const kd::Cell & cell) {
    if (operations.count(cell.op)) return operations.at(cell.op)(device, cell);
    if (chains.count(cell.op)) return chain(device, cell, chains.at(cell.op));
    throw kd::Unsupported("kerneldelta's ggml probe has no operation " + cell.op);
}

kd::Kernel prepare(const Device & device, const kd::Cell & cell) {
    const int threads = int(size(cell, "threads", 1));
    device.set_threads(threads);
    kd::Kernel kernel = make_kernel(device, workload_of(device, cell));
    kernel.one_cpu_thread = !device.is_gpu() && threads == 1;
    return kernel;
}

std::vector<std::string> values(const std::string &, const std::string & key) {
    if (key != "type") throw kd::Unsupported("only type can be *");
    std::vector<std::string> names;
    for (const ggml_type type : weight_types()) names.push_back(ggml_type_name(type));
    return names;
}

}  // namespace

int main(int count, char ** arguments) {
    ggml_free(ggml_init({0, nullptr, true}));  // older revisions fill their f16 tables here
    try {
        const Device device({arguments + 1, arguments + count});
        const auto prepare_cell = [&](const kd::Cell & cell) { return prepare(device, cell); };
        kd::serve({device.description(), prepare_cell, device.details(), values,
                   /*parallel_checks=*/true, /*feeds_gpu=*/device.is_gpu()});
        Weights::drop_unused();  // while their backend is still there
        return 0;
    } catch (const kd::Failed & why) {
        return kd::refuse(why.what());
    }
}
