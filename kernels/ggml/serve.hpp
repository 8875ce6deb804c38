// What the main functions of the ggml probes share.
#pragma once

#include "host_memory.hpp"
#include "tensors.hpp"

// Gives the program's exit code. A device that is missing is said in place of the greeting.
inline int with_device(const std::vector<std::string> & library_folders, const std::function<void(Device &)> & work) {
    ggml_free(ggml_init({0, nullptr, true}));  // older revisions fill their f16 tables here
    try {
        Device device(library_folders);
        work(device);
        Tensors::release_kept();  // while their backend is still there
        return 0;
    } catch (const kd::Failed & why) {
        return kd::refuse(why.what());
    }
}

inline void serve_on(Device & device, kd::Kernel (*make)(const Device &, const kd::Cell &),
                     decltype(kd::Probe::values) values = {}) {
    if (device.is_gpu()) keep_freed_memory();  // on a CPU, that is the memory which is timed and weighed
    kd::Probe probe;
    probe.device = device.description();
    probe.details = device.details();
    probe.values = std::move(values);
    probe.parallel_checks = true;
    probe.feeds_gpu = device.is_gpu();
    probe.prepare = [&](const kd::Cell & cell) {
        const int threads = int(size(cell, "threads", 1));
        device.set_threads(threads);
        kd::Kernel kernel = make(device, cell);
        Tensors::release_kept();  // what this cell does not use must not count as its memory
        kernel.one_cpu_thread = !device.is_gpu() && threads == 1;
        return kernel;
    };
    probe.memory_in_use = [&] { return device.memory_in_use(); };
    probe.release = [&] {
        device.restart();
        return Tensors::bytes_held;
    };
    kd::serve(probe);
}
