// What a case must give: the result of base's CPU backend, on its plainest code.
#pragma once

#include <thread>

#include "case_graph.hpp"

using Results = std::vector<std::vector<float>>;  // of each tensor that is compared

// ggml's own measure: the squared error over the squared result.
inline double squared_error(const std::vector<float> & actual, const std::vector<float> & expected) {
    double error = 0, size = 0;
    for (size_t i = 0; i < actual.size(); i++) {
        const double difference = double(actual[i]) - expected[i];
        error += difference * difference;
        size += double(expected[i]) * expected[i];
    }
    return error == 0 ? 0 : error / size;
}

struct Reference {
    struct Header {
        uint64_t inputs = 0;            // their digest
        uint64_t by_squared_error = 0;  // so no code of head's harness need judge the result
    } header;
    Results results;

    // The graph must be ready for an execution. Gives nothing if the CPU backend lacks the operation.
    static std::optional<Reference> compute_for(const CaseGraph & graph, Case & definition, int threads) {
        const ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
        if (!cpu || !graph.is_supported_by(cpu)) return {};
        const std::unique_ptr<ggml_backend, void (*)(ggml_backend_t)> backend(start(cpu, threads), ggml_backend_free);
        const auto copy = ggml_backend_graph_copy(backend.get(), graph.graph);
        if (!copy.buffer) throw kd::Failed("the host has no room for the reference");
        compute(backend.get(), copy.graph);
        ggml_backend_synchronize(backend.get());
        Reference reference;
        for (const ggml_tensor * tensor : graph.built.compared) {
            for (int i = 0; i < ggml_graph_n_nodes(graph.graph); i++) {
                if (ggml_graph_node(graph.graph, i) == tensor) reference.results.push_back(values_in(ggml_graph_node(copy.graph, i)));
            }
        }
        ggml_backend_graph_copy_free(copy);
        if (reference.results.size() != graph.built.compared.size()) return {};
        reference.header = {graph.digest_of_inputs(), is_judged_by_squared_error(definition, reference.results[0])};
        return reference;
    }

    void save(const std::string & path) const {
        std::vector<std::string_view> parts = {{(const char *) &header, sizeof header}};
        for (const auto & values : results) parts.push_back(bytes_of(values));
        save_whole(path, parts);
    }

    static std::optional<Header> load_header(std::istream & file) {
        Header header;
        if (!file.read((char *) &header, sizeof header)) return {};
        return header;
    }

    // Gives nothing if there is no such file, and no results if base's have other sizes.
    static std::optional<Reference> load(const std::string & path, const CaseGraph & graph) {
        std::ifstream file(path, std::ios::binary);
        const auto header = load_header(file);
        if (!header) return {};
        Reference reference{*header, {}};
        for (const ggml_tensor * tensor : graph.built.compared) {
            auto & values = reference.results.emplace_back(ggml_nelements(tensor));
            file.read((char *) values.data(), values.size() * sizeof(float));
        }
        if (!file || file.peek() != EOF) reference.results.clear();
        return reference;
    }

  private:
    static ggml_backend_t start(ggml_backend_dev_t cpu, int threads) {
        const ggml_backend_t backend = ggml_backend_dev_init(cpu, nullptr);
        if (!backend) throw kd::Failed("cannot start the CPU backend");
        const auto find = [&](const char * name) {
            return ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu), name);
        };
        if (const auto set = (void (*)(ggml_backend_t, int)) find("ggml_backend_set_n_threads")) set(backend, threads);
        if (const auto set = (void (*)(ggml_backend_t, bool)) find("ggml_backend_cpu_set_use_ref")) set(backend, true);
        return backend;
    }

    // Tries the case's measure on the result against itself in reverse, which keeps indexes valid.
    static bool is_judged_by_squared_error(Case & definition, std::vector<float> values) {
        for (float & value : values) value = std::fabs(value) < 1e15 ? value : 0;
        const std::vector<float> reversed(values.rbegin(), values.rend());
        const double ours = squared_error(reversed, values);
        return ours > 0 && std::fabs(definition.error(reversed, values) / ours - 1) < 1e-4;
    }
};
