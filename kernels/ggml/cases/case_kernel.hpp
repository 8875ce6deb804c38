// Turns a case into a kernel that the protocol can time and check.
#pragma once

#include <chrono>

#include "reference.hpp"

class CaseKernel {
  public:
    CaseKernel(const Device & device, std::shared_ptr<Case> definition, const kd::Cell & cell)
        : device_(device), definition_(std::move(definition)), graph_(*definition_),
          path_(shared_path(std::to_string(cell.seed()) + ".reference")) {
        if (graph_.work.empty()) throw kd::Unsupported("this case computes nothing");
        // Even where base's device lacks the operation, its CPU backend can give head a reference.
        if (may_share() || graph_.is_supported_by(device.handle)) {
            graph_.allocate_and_fill(device, cell.seed());
            share_or_verify_inputs();
        }
        for (const ggml_tensor * node : graph_.work) require_support(device, node);
        if (device.is_gpu() && !is_one_of_many()) batch_ = choose_batch();
        timed_ = device.is_gpu() ? graph_.repeated(batch_) : graph_.graph;
    }

    // Thousands of references would fill the disk. Whoever runs a case on base alone wants it kept.
    ~CaseKernel() {
        if (made_reference_ && !was_timed_ && !is_one_of_many()) std::remove(path_.c_str());
    }

    static kd::Kernel wrap(const std::shared_ptr<CaseKernel> & self) {
        kd::Kernel kernel;
        kernel.batch = self->batch_;
        kernel.flops = self->graph_.flops;
        kernel.bytes = self->graph_.bytes;
        kernel.run = [self] { compute(self->device_.backend, self->timed_); };
        kernel.synchronize = [self] { ggml_backend_synchronize(self->device_.backend); };
        kernel.restore = [self] {
            self->was_timed_ = true;
            self->graph_.restore_inputs();
        };
        kernel.check = [self] { return self->check(); };
        return kernel;
    }

  private:
    const Device & device_;
    const std::shared_ptr<Case> definition_;
    CaseGraph graph_;
    const std::string path_;
    ggml_cgraph * timed_ = nullptr;
    int64_t batch_ = 1;
    bool made_reference_ = false, was_timed_ = false;

    static bool is_one_of_many() { return !variable("KERNELDELTA_UNTIMED").empty(); }

    // A sort is far slower than its size suggests. Base times it once, and both arms take that batch.
    int64_t choose_batch() {
        int64_t batch = executions_in_a_gpu_graph(graph_.flops, graph_.bytes);
        const std::string path = path_ + ".batch";
        if (std::ifstream file(path); file >> batch || !may_share()) return batch;
        if (graph_.bytes >= 1 << 20) batch = std::min(batch, int64_t(std::ceil(2e-3 / seconds_of_one_execution())));
        save_whole(path, {std::to_string(batch)});
        return batch;
    }

    double seconds_of_one_execution() {
        ggml_cgraph * once = graph_.repeated(1);
        double seconds = INFINITY;
        for (int i = 0; i < 3; i++) {
            const auto start = std::chrono::steady_clock::now();
            compute(device_.backend, once);
            ggml_backend_synchronize(device_.backend);
            seconds = std::min(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
        graph_.restore_inputs();
        return seconds;
    }

    std::optional<Reference> own_reference() {
        graph_.restore_inputs();
        graph_.poison_results();
        const int cores = int(std::thread::hardware_concurrency()) / (is_one_of_many() ? 8 : 2);
        const int threads = device_.is_gpu() ? std::clamp(cores, 1, 16) : 1;
        return Reference::compute_for(graph_, *definition_, threads);
    }

    void share_or_verify_inputs() {
        std::ifstream file(path_, std::ios::binary);
        if (const auto header = Reference::load_header(file)) {
            if (header->inputs != graph_.digest_of_inputs()) throw kd::Failed("its inputs differ from those of base");
        } else if (may_share()) {
            if (const auto reference = own_reference()) reference->save(path_), made_reference_ = true;
        }
    }

    kd::Check check() {
        auto reference = Reference::load(path_, graph_);
        std::string note;
        // Base lacks the operation. A CPU backend is no judge of itself.
        if (!reference && device_.is_gpu()) reference = own_reference(), note = "held against its own CPU backend";
        execute_once_more();
        const double limit = definition_->limit(device_.backend);
        if (!graph_.guards_are_intact()) return {NAN, limit, "", "it wrote outside its tensors"};
        if (!reference) throw kd::Unsupported("no reference");
        if (reference->results.empty()) return {NAN, limit, "", "its result has another shape than base's"};
        double worst = 0;
        uint64_t digest = 1;
        for (size_t i = 0; i < reference->results.size(); i++) {
            std::vector<float> actual = values_in(graph_.built.compared[i]), & expected = reference->results[i];
            digest = digest_of(bytes_of(actual), digest);
            if (!clear_infinities(actual, expected)) return {NAN, limit, "", "an element is NaN, infinite or unwritten"};
            const double error = actual == expected                   ? 0
                                 : reference->header.by_squared_error ? squared_error(actual, expected)
                                                                      : definition_->error(actual, expected);
            if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
        }
        return {worst, limit, std::to_string(digest), note};
    }

    // The graph that was timed, since races and stale captures show only there; but one that works in
    // place can be executed only once, and an untimed one need not be executed more often.
    void execute_once_more() {
        graph_.restore_inputs();
        graph_.poison_results();
        const bool only_once = !was_timed_ || !graph_.overwritten().empty();
        compute(device_.backend, only_once && device_.is_gpu() ? graph_.repeated(1) : timed_);
        ggml_backend_synchronize(device_.backend);
        if (only_once && device_.is_gpu()) timed_ = graph_.repeated(batch_);
    }

    // Zeroes what no measure can take, where both sides agree. An element that the reference leaves
    // unwritten may be anything.
    static bool clear_infinities(std::vector<float> & actual, std::vector<float> & expected) {
        const auto is_huge = [](float value) { return std::fabs(value) >= 3.4e38f; };
        for (size_t i = 0; i < actual.size(); i++) {
            if (std::fabs(actual[i]) < 3.4e38f && std::fabs(expected[i]) < 3.4e38f) continue;
            const bool agree = is_huge(actual[i]) && is_huge(expected[i]) && (actual[i] > 0) == (expected[i] > 0);
            if (!agree && !std::isnan(expected[i])) return false;
            actual[i] = expected[i] = 0;
        }
        return true;
    }
};
