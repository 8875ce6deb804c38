// Includes a checkout's test-backend-ops.cpp, which bot/ggml/cases/harness.py has rewritten to call the
// functions below. Where revisions differ, the overload that takes an int is tried first.
#include "harness.hpp"

#include <algorithm>
#include <iterator>
#include <type_traits>

namespace kerneldelta {

// In place of std::random_device.
struct SeededDevice {
    using result_type = uint32_t;
    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return UINT32_MAX; }
    result_type operator()() const { return draw_for_harness(); }
};

// In place of std::shuffle, which takes seconds for a large case when it is not optimised.
template <typename Iterator, typename Engine> void shuffle(Iterator first, Iterator last, Engine && engine) {
    using Value = typename std::iterator_traits<Iterator>::value_type;
    if constexpr (std::is_arithmetic_v<Value> && sizeof(Value) == 4 && std::is_same_v<Iterator, typename std::vector<Value>::iterator>) {
        if (first != last) shuffle_words_for_harness(&*first, uint32_t(last - first), engine());
    } else {
        std::shuffle(first, last, engine);
    }
}

Resize wanted_size;
int64_t first_extents[GGML_MAX_DIMS];  // of the case's first tensor; zeros until there is one

// Enlarges the first two extents of a new tensor, where they are those of the case's first one. That keeps
// the tensors of most operations in step. If it does not, ggml aborts, and the case stays as it was.
ggml_tensor * resized(ggml_context * context, ggml_tensor * tensor) {
    if (!wanted_size) return tensor;
    if (!first_extents[0]) std::copy_n(tensor->ne, GGML_MAX_DIMS, first_extents);
    const int64_t planes = first_extents[2] * first_extents[3];
    const int64_t wanted[] = {wanted_size.row_length, (wanted_size.rows + planes - 1) / planes};
    int64_t extents[GGML_MAX_DIMS];
    std::copy_n(tensor->ne, GGML_MAX_DIMS, extents);
    for (const int axis : {0, 1}) {
        if (extents[axis] == first_extents[axis]) extents[axis] = std::max(extents[axis], wanted[axis]);
    }
    return ggml_new_tensor(context, tensor->type, GGML_MAX_DIMS, extents);
}

}  // namespace kerneldelta

// The harness's own has been made a template, so this one is preferred.
static void init_tensor_uniform(ggml_tensor * tensor, float low = -1, float high = 1) { fill_for_harness(tensor, low, high); }

#define ggml_backend_tensor_set write_for_harness
#define ggml_backend_tensor_get read_for_harness
#include KERNELDELTA_HARNESS

namespace kerneldelta {

template <typename Test>
auto graph_of(Test & test, ggml_context * context, ggml_context * weights, int) -> decltype(test.build_graph(context, weights)) {
    return test.build_graph(context, test.use_weight_context() ? weights : nullptr);
}
template <typename Test> ggml_tensor * graph_of(Test & test, ggml_context * context, ggml_context *, long) {
    return test.build_graph(context);
}

template <typename Test> auto fused_nodes(Test & test, int) -> decltype(test.fusion_test_nodes()) { return test.fusion_test_nodes(); }
template <typename Test> std::vector<ggml_tensor *> fused_nodes(Test &, long) { return {}; }

template <typename Test> auto error_of(Test & test, const float * a, const float * b, size_t n, int) -> decltype(test.err(a, b, n)) {
    return test.err(a, b, n);
}
template <typename Test> double error_of(Test &, const float * a, const float * b, size_t n, long) { return nmse(a, b, n); }

template <typename Test> auto older_limit(Test & test, ggml_backend_t backend, int) -> decltype(test.max_nmse_err(backend)) {
    return test.max_nmse_err(backend);
}
template <typename Test> double older_limit(Test & test, ggml_backend_t, long) { return test.max_nmse_err(); }

template <typename Test> auto limit_of(Test & test, ggml_backend_t backend, int) -> decltype(test.max_err(backend)) {
    return test.max_err(backend);
}
template <typename Test> double limit_of(Test & test, ggml_backend_t backend, long) { return older_limit(test, backend, 0); }

class Adapted : public HarnessCase {
  public:
    explicit Adapted(std::unique_ptr<test_case> test) : test_(std::move(test)) {}

    std::string variables() override { return test_->vars(); }

    BuiltCase build(ggml_context * context, ggml_context * weights) override {
        wanted_size = resize;
        first_extents[0] = 0;
        test_->mode = MODE_TEST;  // in which it puts a sentinel after each tensor
        test_->sentinels.clear();
        test_->gf = ggml_new_graph(context);
        BuiltCase built;
        built.output = graph_of(*test_, context, weights, 0);
        test_->add_sentinel(context);
        built.op = test_->op_desc(built.output);
        built.compared = fused_nodes(*test_, 0);
        if (built.compared.empty()) built.compared = {built.output};
        built.guards = test_->sentinels;
        built.flops = resize ? 0 : double(test_->op_flops(built.output));
        return built;
    }

    void fill(ggml_context * context) override {
        const struct Finisher { ~Finisher() { finish_writing(); } } even_if_it_throws;
        test_->initialize_tensors(context);
    }

    double error(const std::vector<float> & actual, const std::vector<float> & expected) override {
        return error_of(*test_, expected.data(), actual.data(), actual.size(), 0);
    }

    // The harness never checks its perf list. Some of its limits allow one rounding in a whole tensor, which
    // correct code exceeds at those sizes, so there none is stricter than its usual one.
    double limit(ggml_backend_t backend) override {
        const double own = limit_of(*test_, backend, 0);
        return from_perf_list && own > 0 ? std::max(own, 1e-7) : own;
    }

  private:
    std::unique_ptr<test_case> test_;
};

}  // namespace kerneldelta

std::vector<std::shared_ptr<HarnessCase>> harness_cases() {
    std::vector<std::shared_ptr<HarnessCase>> cases;
    for (const bool perf : {false, true}) {
        for (auto & test : perf ? make_test_cases_perf() : make_test_cases_eval()) {
            cases.push_back(std::make_shared<kerneldelta::Adapted>(std::move(test)));
            cases.back()->from_perf_list = perf;
        }
    }
    return cases;
}
