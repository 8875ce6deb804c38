// The probe for suites of kind `ggml`. It is compiled against each arm's own headers and uses only
// ggml's public interface. Its arguments are the folders that hold the arm's libraries.
//
// The compiler is given each file of operations/ with -include. One that does not compile against a
// revision is left out, so a function that ggml changes costs only the operations that call it.
#include <set>

#include "chain.hpp"
#include "serve.hpp"

namespace {

const std::set<std::string> whole_operations = {"MUL_MAT", "MUL_MAT_ID", "MUL_MAT+GLU", "FLASH_ATTN_EXT", "TOPK_MOE"};
const std::set<std::string> chains = {"RMS_NORM", "RMS_NORM+MUL", "RMS_NORM+MUL+ROPE", "SOFT_MAX", "ROPE", "GLU", "ADD", "CPY"};

// A failure, not a lack of support: the revision has the operation, and is not to blame.
template <typename Maker> Maker compiled(const std::map<std::string, Maker> & makers, const std::string & name) {
    if (!makers.count(name)) throw kd::Failed("the probe's " + name + " does not compile against this ggml");
    return makers.at(name);
}

Workload workload_of(const Device & device, const kd::Cell & cell) {
    if (whole_operations.count(cell.op)) return compiled(Operation::compiled, cell.op)(device, cell);
    if (!chains.count(cell.op)) throw kd::Unsupported("kerneldelta's ggml probe has no operation " + cell.op);
    std::vector<ChainStep::Maker> steps;
    std::istringstream names(cell.op);
    for (std::string name; std::getline(names, name, '+');) steps.push_back(compiled(ChainStep::compiled, name));
    return chain(device, cell, steps);
}

kd::Kernel prepare(const Device & device, const kd::Cell & cell) { return make_kernel(device, workload_of(device, cell)); }

std::vector<std::string> values(const std::string &, const std::string & key) {
    if (key != "type") throw kd::Unsupported("only type can be *");
    std::vector<std::string> names;
    for (const ggml_type type : weight_types()) names.push_back(ggml_type_name(type));
    return names;
}

}  // namespace

int main(int count, char ** arguments) {
    return with_device({arguments + 1, arguments + count}, [](Device & device) { serve_on(device, prepare, values); });
}
