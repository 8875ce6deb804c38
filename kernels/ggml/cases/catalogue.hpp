// Gives each case of the harness a cell's parameters, and finds it again by them.
#pragma once

#include <unordered_map>
#include <utility>

#include "case_graph.hpp"
#include "harness.hpp"

using Parameters = std::vector<std::pair<std::string, std::string>>;

// `[64,5,4,3]` becomes `64x5x4x3`, since a comma parts values on the command line.
inline std::string as_word(const std::string & text) {
    std::string word;
    for (const char letter : text) {
        if (letter == ',') word += 'x';
        else if (std::isalnum((unsigned char) letter) || std::strchr("._+-:", letter)) word += letter;
    }
    if (word.size() > 100) word = word.substr(0, 80) + "-" + std::to_string(kd::hash(word) % 1000000000);
    return word.empty() ? "none" : word;
}

inline Parameters parameters_of(const std::string & variables) {
    Parameters parameters;
    const auto add = [&](const std::string & item) {
        const size_t equals = item.find('=');
        std::string key = equals == std::string::npos ? "case" : as_word(item.substr(0, equals));
        const auto is_taken = [&] {
            for (const auto & earlier : parameters) if (earlier.first == key) return true;
            return key == "op" || key == "threads" || key == "variant" || key == "resized" || key == "mostly";
        };
        while (is_taken()) key += "_";
        parameters.emplace_back(key, as_word(item.substr(equals + 1)));
    };
    std::string item;
    int depth = 0;
    for (const char letter : variables + ",") {
        depth += (letter == '[' || letter == '(' || letter == '{') - (letter == ']' || letter == ')' || letter == '}');
        if (letter != ',' || depth > 0) item += letter;
        else if (!item.empty()) add(std::exchange(item, ""));
    }
    return parameters;
}

class Catalogue {
  public:
    const std::vector<std::shared_ptr<HarnessCase>> cases = harness_cases();

    Catalogue() {
        for (size_t index = 0; index < cases.size(); index++) by_parameters_[key_of(parameters(index))].push_back(index);
    }

    Parameters parameters(size_t index) const { return parameters_of(cases[index]->variables()); }

    // Cases can differ in something that they do not print. Those of one name count as variants 1, 2 and so on.
    std::shared_ptr<HarnessCase> find(const kd::Cell & cell) const {
        kd::Details own = cell.params;
        for (const char * key : {"variant", "resized", "mostly", "threads"}) own.erase(key);
        int64_t variant = cell.integer("variant", 1);
        const auto found = by_parameters_.find(key_of({own.begin(), own.end()}));
        for (const size_t index : found == by_parameters_.end() ? std::vector<size_t>() : found->second) {
            cases[index]->resize = {};
            if (as_word(CaseGraph(*cases[index]).built.op) == cell.op && --variant == 0) return cases[index];
        }
        throw kd::Unsupported("test-backend-ops has no such case");
    }

  private:
    std::unordered_map<std::string, std::vector<size_t>> by_parameters_;

    static std::string key_of(Parameters parameters) {
        std::sort(parameters.begin(), parameters.end());
        std::string key;
        for (const auto & [name, value] : parameters) key += name + "=" + value + " ";
        return key;
    }
};
