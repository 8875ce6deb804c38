// The kerneldelta probe protocol for C++17, HIP and CUDA kernels. docs/probes.md is the guide.
//
//   int main() {
//       return kd::serve("my device", [](const kd::Cell & cell) {
//           auto data = std::make_shared<Data>(cell.integer("n"), cell.seed());
//           kd::Kernel kernel;
//           kernel.run   = [data] { launch(*data); };
//           kernel.check = [data] { launch(*data); return kd::Check{error_of(*data), 1e-5}; };
//           return kernel;
//       });
//   }
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <new>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif
#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#elif defined(__CUDACC__)
#include <cuda_runtime.h>
#endif

namespace kd {

using Details = std::map<std::string, std::string>;

// Thrown for a cell that this build does not have. If base has it, head is `broken`.
struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Thrown for a cell that cannot be run just now, as when memory is short. Nobody is blamed, unless head
// is short of memory again and again with the device to itself.
struct Failed : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// FNV-1a: the same on every platform, which std::hash is not.
inline uint64_t hash(const std::string & text) {
    uint64_t value = 14695981039346656037ull;
    for (unsigned char byte : text) value = (value ^ byte) * 1099511628211ull;
    return value;
}

// SplitMix64. The standard distributions differ between libraries, and both arms need equal inputs.
class Random {
  public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t bits = state_ += 0x9e3779b97f4a7c15ull;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
        return bits ^ (bits >> 31);
    }
    uint32_t below(uint32_t limit) { return uint32_t((next() >> 32) * limit >> 32); }
    float uniform(float low = -1, float high = 1) { return low + (high - low) * float(next() >> 40) / (1 << 24); }

  private:
    uint64_t state_;
};

struct Cell {
    std::string op;
    Details params;

    std::string text(const std::string & key, std::optional<std::string> otherwise = {}) const {
        const auto found = params.find(key);
        if (found != params.end()) return found->second;
        if (!otherwise) throw Unsupported(op + " needs the parameter " + key);
        return *otherwise;
    }

    int64_t integer(const std::string & key, std::optional<int64_t> otherwise = {}) const {
        if (otherwise && !params.count(key)) return *otherwise;
        std::istringstream stream(text(key));
        int64_t value;
        if (!(stream >> value) || !stream.eof()) throw Unsupported(key + "=" + text(key) + " is not a whole number");
        return value;
    }

    uint64_t seed() const {
        std::string name = op;
        for (const auto & [key, value] : params) name += " " + key + "=" + value;
        return hash(name);
    }
};

struct Check {
    double error;  // NaN and infinity fail
    double limit;
    std::string digest = {};
    std::string note = {};
};

// Starts the count of the process's peak anew. Says whether the system lets it.
inline bool forget_host_peak() { return bool(std::ofstream("/proc/self/clear_refs") << "5" << std::flush); }

// The bytes that the process has allocated, and what came and went since `forget_host_peak`. NaN if unknown.
inline double host_memory_in_use() {
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
    std::map<std::string, double> kibibytes;
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        const size_t colon = line.find(':');
        kibibytes[line.substr(0, colon)] = std::atof(line.c_str() + colon + 1);
    }
    const double gone = forget_host_peak() ? std::fmax(kibibytes["VmHWM"] - kibibytes["VmRSS"], 0) * 1024 : 0;
    const struct mallinfo2 heap = mallinfo2();
    return double(heap.uordblks + heap.hblkhd) + gone;
#else
    return NAN;
#endif
}

#if defined(__HIPCC__) || defined(__CUDACC__)
#if defined(__HIPCC__)
#define KD_GPU(name) hip##name
#else
#define KD_GPU(name) cuda##name
#endif

// After any error but a lack of memory the device's state is unknown, so the probe starts afresh.
inline void require(KD_GPU(Error_t) status) {
    if (status == KD_GPU(Success)) return;
    const std::string what = KD_GPU(GetErrorString)(status);
    (void) KD_GPU(GetLastError)();
    if (status == KD_GPU(ErrorMemoryAllocation)) throw Failed(what);
    std::fprintf(stderr, "GPU error: %s\n", what.c_str());
    std::abort();
}

constexpr bool built_for_gpu = true;

inline void synchronize_device() {
    require(KD_GPU(GetLastError)());
    require(KD_GPU(DeviceSynchronize)());
}

// Of the whole card, so it also sees what a library takes for itself.
inline double device_memory_in_use() {
    size_t available = 0, total = 0;
    if (KD_GPU(MemGetInfo)(&available, &total) == KD_GPU(Success)) return double(total) - double(available);
    (void) KD_GPU(GetLastError)();
    return NAN;
}

// Selects the card that the runner's `device` names by its last digits, and gives its name.
inline std::string open_device() {
    const char * chosen = std::getenv("KERNELDELTA_DEVICE");
    const std::string name = chosen ? chosen : "";
    const int index = std::atoi(name.substr(name.find_last_not_of("0123456789") + 1).c_str());
#if defined(__HIPCC__)
    hipDeviceProp_t properties;
#else
    cudaDeviceProp properties;
#endif
    require(KD_GPU(SetDevice)(index));
    require(KD_GPU(GetDeviceProperties)(&properties, index));
    return properties.name;
}
#else
constexpr bool built_for_gpu = false;
inline void synchronize_device() {}
inline double device_memory_in_use() { return host_memory_in_use(); }
inline std::string open_device() { return "CPU"; }
#endif

struct Kernel {
    std::function<void()> run;                               // starts `batch` executions; need not wait
    std::function<Check()> check;                            // executes once more and compares; optional
    std::function<void()> synchronize = synchronize_device;  // waits for what `run` started
    int64_t batch = 1;
    bool one_cpu_thread = false;  // it computes on the calling thread alone, so both arms can use one core
    double flops = 0, bytes = 0;  // of one execution; optional
    Details details;              // how the cell was set up; the report names what differs between arms
    std::function<void()> restore = {};  // runs untimed before each `time`, for a kernel that overwrites its inputs
};

struct Probe {
    std::string device;
    std::function<Kernel(const Cell &)> prepare;
    Details details = {};
    // What `*` stands for on an axis of the grid; optional.
    std::function<std::vector<std::string>(const std::string & op, const std::string & key)> values = {};
    bool parallel_checks = false;  // checks are mostly host work, so both arms may do theirs at once
    bool feeds_gpu = built_for_gpu;  // `run` only starts work elsewhere, so it can share the bot's core
    // A cell's memory is what this rises by while the cell is prepared and executed once.
    std::function<double()> memory_in_use = device_memory_in_use;
    // Beforehand, frees what earlier cells left, such as a pool. Gives the bytes that it keeps for the next.
    std::function<double()> release = [] { return 0.0; };
};

namespace detail {

inline std::string json(const std::string & text) {
    std::string quoted = "\"";
    for (unsigned char byte : text) {
        if (byte == '"' || byte == '\\') quoted += '\\';
        quoted += byte < 0x20 || byte > 0x7e ? ' ' : char(byte);
    }
    return quoted + "\"";
}

inline std::string json(double number) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text.precision(17);
    text << number;
    // Looks at the text because -ffast-math folds std::isfinite away.
    return text.str().find_first_of("ni") == std::string::npos ? text.str() : "null";
}

inline std::string json(const Details & details) {
    std::string items;
    for (const auto & [key, value] : details) items += (items.empty() ? "" : ",") + json(key) + ":" + json(value);
    return "{" + items + "}";
}

inline std::string json(const std::vector<std::string> & words) {
    std::string items;
    for (const auto & word : words) items += (items.empty() ? "" : ",") + json(word);
    return "[" + items + "]";
}

// The first newline ends whatever a kernel printed without one.
inline void reply(const std::string & fields) {
    std::cout.flush();
    std::printf("\n@kd {%s}\n", fields.c_str());
    std::fflush(stdout);
}

inline Cell read_cell(std::istream & words) {
    Cell cell;
    words >> cell.op;
    for (std::string word; words >> word;) {
        const size_t equals = word.find('=');
        cell.params[word.substr(0, equals)] = word.substr(equals + 1);
    }
    return cell;
}

#ifdef __linux__
inline const cpu_set_t & allowed_cores() {
    static cpu_set_t allowed;
    [[maybe_unused]] static const int asked_once = sched_getaffinity(0, sizeof allowed, &allowed);
    return allowed;
}

// Binds the calling thread alone. With no core, it is free again.
inline void keep_to(std::optional<int> core) {
    cpu_set_t chosen = allowed_cores();
    if (core && CPU_ISSET(*core, &chosen)) {
        CPU_ZERO(&chosen);
        CPU_SET(*core, &chosen);
    }
    sched_setaffinity(0, sizeof chosen, &chosen);
}

// Cores differ in speed from moment to moment, so two arms that compute on two cores are no fair pair.
// Both take the second if there is one: the first serves most interrupts.
inline std::optional<int> computing_core() {
    std::optional<int> chosen;
    for (int core = 0, seen = 0; seen < 2 && core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &allowed_cores())) chosen = core, seen++;
    }
    return chosen;
}
#else
inline void keep_to(std::optional<int>) {}
inline std::optional<int> computing_core() { return {}; }
#endif

inline double time_ns(const Kernel & kernel, int64_t executions) {
    const int64_t calls = (executions + kernel.batch - 1) / kernel.batch;
    if (kernel.restore) kernel.restore();
    const auto start = std::chrono::steady_clock::now();
    for (int64_t call = 0; call < calls; call++) kernel.run();
    kernel.synchronize();
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    return std::round(taken.count() * executions / (calls * kernel.batch));
}

inline std::string prepare(const Probe & probe, std::optional<Kernel> & kernel, const Cell & cell) {
    kernel = probe.prepare(cell);
    if (kernel->one_cpu_thread) keep_to(computing_core());
    kernel->synchronize();
    return "\"ok\":true,\"batch\":" + std::to_string(kernel->batch) + ",\"flops\":" + json(kernel->flops) +
           ",\"bytes\":" + json(kernel->bytes) + ",\"details\":" + json(kernel->details);
}

inline std::string weigh(const Probe & probe, std::optional<Kernel> & kernel, const Cell & cell) {
    const double kept = probe.release();
    forget_host_peak();
    const double before = probe.memory_in_use() - kept;
    const std::string prepared = prepare(probe, kernel, cell);
    forget_host_peak();  // what making the inputs needed is not the cell's
    time_ns(*kernel, kernel->batch);
    const std::string taken = json(probe.memory_in_use() - before);
    return prepared + ",\"memory_bytes\":" + (taken[0] == '-' ? "0" : taken);
}

inline std::string answer(const Probe & probe, std::optional<Kernel> & kernel, std::istream & words) {
    std::string request;
    words >> request;
    if (request == "prepare" || request == "weigh") {
        if (kernel && kernel->one_cpu_thread) keep_to({});
        kernel.reset();  // first, so that two cells never need memory at once
        return (request == "weigh" ? weigh : prepare)(probe, kernel, read_cell(words));
    }
    if (std::string op, key; request == "values" && probe.values && words >> op >> key) {
        return "\"values\":" + json(probe.values(op, key));
    }
    if (int core; request == "core") {
        keep_to(words >> core ? std::optional(core) : std::nullopt);
        return "\"ok\":true";
    }
    if (request != "time" && request != "check") throw Unsupported("unknown request " + request);
    if (!kernel) throw Failed("no cell is prepared");
    if (request == "time") {
        int64_t executions = 0;
        if (!(words >> executions) || executions < 1) throw Failed("time needs a count of 1 or more");
        return "\"ns\":" + json(time_ns(*kernel, executions));
    }
    if (!kernel->check) throw Unsupported("no reference");
    const Check check = kernel->check();
    return "\"error\":" + json(check.error) + ",\"limit\":" + json(check.limit) +
           ",\"digest\":" + json(check.digest) + ",\"note\":" + json(check.note);
}

}  // namespace detail

// In place of the greeting, when the machine lacks what the probe needs. The suite is `unmeasured`.
inline int refuse(const std::string & why) {
    detail::reply("\"failed\":" + detail::json(why));
    return 0;
}

// Answers requests until the input ends.
inline int serve(const Probe & probe) {
    using detail::json;
    std::vector<std::string> requests;
    if (probe.values) requests.push_back("values");
    if (probe.memory_in_use) requests.push_back("weigh");
    if (probe.feeds_gpu) requests.push_back("core");
    detail::reply("\"protocol\":1,\"device\":" + json(probe.device) + ",\"details\":" + json(probe.details) +
                  ",\"parallel_checks\":" + (probe.parallel_checks ? "true" : "false") +
                  ",\"requests\":" + json(requests));
    std::optional<Kernel> kernel;
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        try {
            detail::reply(detail::answer(probe, kernel, words));
        } catch (const Unsupported & why) {
            detail::reply("\"unsupported\":" + json(why.what()));
        } catch (const Failed & why) {
            refuse(why.what());
        } catch (const std::bad_alloc &) {
            refuse("out of memory");
        }
    }
    return 0;
}

inline int serve(const std::string & device, std::function<Kernel(const Cell &)> prepare) {
    return serve(Probe{device, std::move(prepare)});
}

// The squared error over the squared reference, as ggml's own tests use. One element that is far off
// would drown in a large output, so the worst of them counts too, at a hundredth of its weight.
class ErrorMeter {
  public:
    void add(double actual, double expected) {
        const double squared = (actual - expected) * (actual - expected);
        error_ += squared;
        reference_ += expected * expected;
        count_++;
        if (squared > worst_) worst_ = squared, worst_reference_ = expected * expected;
    }

    double error() const {
        if (count_ == 0) return NAN;  // comparing nothing is no pass
        if (error_ == 0) return 0;
        const double overall = error_ / reference_;
        const double worst = worst_ / std::fmax(reference_ / count_, worst_reference_) / 100;
        return worst > overall ? worst : overall;  // in this order, so that NaN stays NaN
    }

  private:
    double error_ = 0, reference_ = 0, worst_ = 0, worst_reference_ = 0, count_ = 0;
};

}  // namespace kd
