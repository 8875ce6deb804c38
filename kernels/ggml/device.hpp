// Finds the backend that this build and this runner call for.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "ggml-backend.h"
#include "ggml.h"
#include "imports.hpp"
#include "probe.hpp"

inline std::string variable(const char * name) {
    const char * value = std::getenv(name);
    return value ? value : "";
}

inline std::string lower_case(std::string text) {
    for (char & letter : text) letter = char(std::tolower((unsigned char) letter));
    return text;
}

class Device {
  public:
    ggml_backend_dev_t handle;
    ggml_backend_t backend = nullptr;

    explicit Device(const std::vector<std::string> & library_folders) {
        // With GGML_BACKEND_DL no backend is linked in. Its default search would reach other trees.
        if (ggml_backend_dev_count() == 0) {
            for (const auto & folder : library_folders) ggml_backend_load_all_from_path(folder.c_str());
        }
        handle = choose(library_folders);
        restart();
        using Feature = struct { const char *name, *value; };
        if (const auto list = entry_point<Feature * (*) (ggml_backend_reg_t)>("ggml_backend_get_features")) {
            for (auto * each = list(registry()); each->name; each++) features_[each->name] = each->value;
        }
    }
    ~Device() { ggml_backend_free(backend); }

    // A backend keeps its scratch memory until it is freed, so only a fresh one shows what a cell needs.
    void restart() {
        const ggml_backend_t fresh = ggml_backend_dev_init(handle, nullptr);
        if (!fresh) throw kd::Failed("cannot start " + name());
        ggml_backend_free(backend);
        backend = fresh;
    }

    // As the driver counts it, so a backend's own pool is included. NaN where the driver does not say.
    double memory_in_use() const {
        if (!is_gpu()) return kd::host_memory_in_use();
        size_t available = 0, total = 0;
        ggml_backend_dev_memory(handle, &available, &total);
        return total ? double(total) - double(available) : NAN;
    }

    // By exclusion, since only newer revisions have a type for integrated GPUs.
    static bool is_gpu(ggml_backend_dev_t device) {
        const auto type = ggml_backend_dev_type(device);
        return type != GGML_BACKEND_DEVICE_TYPE_CPU && type != GGML_BACKEND_DEVICE_TYPE_ACCEL;
    }

    bool is_gpu() const { return is_gpu(handle); }
    bool has_feature(const std::string & feature) const { return features_.count(feature); }
    std::string name() const { return ggml_backend_dev_name(handle); }
    std::string description() const { return name() + ": " + ggml_backend_dev_description(handle); }

    kd::Details details() const {
        kd::Details details;
        for (const auto & [feature, value] : features_) {
            std::string & list = details["backend features"];
            list += (list.empty() ? "" : " ") + feature + (value == "1" ? "" : "=" + value);
        }
        if (is_gpu()) details["graph capture"] = captures_graphs() ? "on" : "off";
        if (!is_gpu() && ggml_backend_dev_by_name("BLAS")) details["wide products in llama.cpp"] = "BLAS";
        return details;
    }

    void set_threads(int count) const {
        if (const auto set = entry_point<void (*)(ggml_backend_t, int)>("ggml_backend_set_n_threads")) {
            set(backend, count);
        }
    }

    ggml_backend_buffer_type_t default_buffer_type() const { return ggml_backend_dev_buffer_type(handle); }

    // Those that rearrange weights for faster kernels, in llama.cpp's order of preference.
    std::vector<ggml_backend_buffer_type_t> extra_buffer_types() const {
        using List = ggml_backend_buffer_type_t * (*) (ggml_backend_dev_t);
        std::vector<ggml_backend_buffer_type_t> types;
        if (const auto list = entry_point<List>("ggml_backend_dev_get_extra_bufts")) {
            for (auto * each = list(handle); each && *each; each++) types.push_back(*each);
        }
        return types;
    }

    // How much must be read before anything comes round again, for no cache to help.
    size_t rotation_bytes(int64_t threads) const {
        if (const long chosen = std::atol(variable("KERNELDELTA_ROTATE_MB").c_str()); chosen > 0) return chosen << 20;
        if (is_gpu()) return size_t(512) << 20;  // twice the Infinity Cache of an MI300
        long last_cache = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
        last_cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
        // On a processor of several dies that is the sum of them all, and a thread reaches only its own die's.
        long own_kibibytes = 0;
        std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> own_kibibytes;
        if (own_kibibytes > 0) last_cache = std::min(last_cache, 2 * long(threads) * (own_kibibytes << 10));
        return 2 * size_t(std::max(last_cache, 32L << 20));
    }

  private:
    kd::Details features_;

    ggml_backend_reg_t registry() const { return ggml_backend_dev_backend_reg(handle); }

    template <typename Function> Function entry_point(const char * symbol) const {
        return (Function) ggml_backend_reg_get_proc_address(registry(), symbol);
    }

    // A HIP build does not list graphs among its features, so its library is asked whether it launches any.
    bool captures_graphs() const {
        if (std::getenv("GGML_CUDA_DISABLE_GRAPHS")) return false;
        return has_feature("USE_GRAPHS") || library_imports(entry_point<void *>("ggml_backend_get_features"), "hipGraphLaunch");
    }

    static bool built_for_gpu(const std::vector<std::string> & library_folders) {
        for (const auto & folder : library_folders) {
            for (const char * library : {"/libggml-hip.so", "/libggml-cuda.so"}) {
                if (access((folder + library).c_str(), F_OK) == 0) return true;
            }
        }
        return false;
    }

    static ggml_backend_dev_t choose(const std::vector<std::string> & library_folders) {
        std::string wanted = lower_case(variable("KERNELDELTA_DEVICE")), found;
        const std::string arch = lower_case(variable("KERNELDELTA_ARCH"));
        std::vector<ggml_backend_dev_t> all, gpus;
        for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
            all.push_back(ggml_backend_dev_get(i));
            if (is_gpu(all.back())) gpus.push_back(all.back());
            found += (i ? ", " : "") + std::string(ggml_backend_dev_name(all.back()));
        }
        if (wanted.empty()) {
            const bool cpu = arch.empty() ? gpus.empty() && !built_for_gpu(library_folders) : arch == "cpu";
            wanted = cpu ? "cpu" : "gpu";
        }
        for (const auto device : all) {
            if (lower_case(ggml_backend_dev_name(device)) == wanted) return device;
        }
        for (size_t i = 0; i < gpus.size(); i++) {
            if (wanted == "gpu" || wanted == std::to_string(i)) return gpus[i];
        }
        throw kd::Failed("the device '" + wanted + "' is needed, but ggml finds " +
                         (found.empty() ? "none" : "only " + found));
    }
};
