// The project's own test-backend-ops, as a list of cases. harness.cpp is the only file that sees its code.
#pragma once

#include <cstdint>
#include <memory>

#include "case.hpp"

class HarnessCase : public Case {
  public:
    Resize resize;  // for the next `build`
    bool from_perf_list = false;

    // Such as `type=f32,ne=[64,5,4,3]`.
    virtual std::string variables() = 0;
};

// Those of its test list, and then those of its perf list.
std::vector<std::shared_ptr<HarnessCase>> harness_cases();

// The harness is compiled without optimisation, to save time, so main.cpp does its heavy work.
void fill_for_harness(ggml_tensor * tensor, float low, float high);
uint32_t draw_for_harness();
void shuffle_words_for_harness(void * words, uint32_t count, uint64_t seed);
void write_for_harness(ggml_tensor * tensor, const void * data, size_t offset, size_t size);
void read_for_harness(const ggml_tensor * tensor, void * data, size_t offset, size_t size);
void finish_writing();
