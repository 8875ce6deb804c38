// Stands in for a checkout's test-backend-ops.cpp: a few cases behind the names that the real one has.
// Tests change it as a pull request would, at the comments that are in capitals.
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "ggml-backend.h"

static void init_tensor_uniform(ggml_tensor *, float = -1, float = 1) { GGML_ABORT("the probe fills tensors itself"); }

static double nmse(const float * expected, const float * actual, size_t count) {
    double wrong = 0, whole = 0;
    while (count--) {
        wrong += (expected[count] - actual[count]) * (expected[count] - actual[count]);
        whole += expected[count] * expected[count];
    }
    return wrong / whole;
}

enum test_mode { MODE_TEST };

struct test_case {
    test_mode mode;
    ggml_cgraph * gf;
    std::vector<ggml_tensor *> sentinels;
    const int64_t length, rows;

    test_case(int64_t length, int64_t rows) : length(length), rows(rows) {}
    virtual ~test_case() = default;
    virtual ggml_tensor * build_graph(ggml_context *) = 0;
    virtual std::string op_desc(ggml_tensor * result) { return ggml_op_desc(result); }
    std::string vars() { return "type=f32,ne=[" + std::to_string(length) + "," + std::to_string(rows) + "]"; }
    double max_nmse_err() { return rows == 64 || length == 33 ? 1e-9 : 1e-7; /* TOLERANCE */ }
    uint64_t op_flops(ggml_tensor *) { return 0; }
    void add_sentinel(ggml_context * context) { sentinels.push_back(ggml_new_tensor_1d(context, GGML_TYPE_F32, 64)); }

    // A different range in each process, unless the probe seeds it.
    virtual void initialize_tensors(ggml_context * context) {
        std::random_device device;
        for (auto * tensor = ggml_get_first_tensor(context); tensor; tensor = ggml_get_next_tensor(context, tensor)) {
            init_tensor_uniform(tensor, -1, 1 + device() % 1000 / 1000.0f);
        }
    }

    ggml_tensor * input(ggml_context * ctx) {
        ggml_tensor * t = ::ggml_new_tensor_2d(ctx, GGML_TYPE_F32, length, rows);
        add_sentinel(ctx);
        return t;
    }
};

template <ggml_tensor * (*operation)(ggml_context *, ggml_tensor *)> struct of_one_input : test_case {
    using test_case::test_case;
    ggml_tensor * build_graph(ggml_context * context) override { return operation(context, input(context)); }
};

static ggml_tensor * norm(ggml_context * context, ggml_tensor * rows) { return ggml_norm(context, rows, 1e-5f); }
static ggml_tensor * doubled(ggml_context * context, ggml_tensor * rows) { return ggml_scale_inplace(context, rows, 2); }

// No size suits it but its own.
static ggml_tensor * sum_of_16(ggml_context * context, ggml_tensor * rows) {
    return ggml_sum(context, ggml_reshape_1d(context, rows, 16));
}

static std::vector<std::unique_ptr<test_case>> make_test_cases_eval() {
    std::vector<std::unique_ptr<test_case>> cases;
    cases.emplace_back(new of_one_input<norm>(64, 5));
    cases.emplace_back(new of_one_input<norm>(33, 2));
    cases.emplace_back(new of_one_input<ggml_sqr>(10, 3));
    cases.emplace_back(new of_one_input<doubled>(10, 3));
    cases.emplace_back(new of_one_input<sum_of_16>(4, 4));
    /* MORE CASES */
    return cases;
}

static std::vector<std::unique_ptr<test_case>> make_test_cases_perf() {
    std::vector<std::unique_ptr<test_case>> cases;
    cases.emplace_back(new of_one_input<ggml_sqr>(1024, 64));
    return cases;
}

int main() { return 1; }
