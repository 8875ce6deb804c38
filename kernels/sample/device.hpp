// What lets one source build for a CPU, with hipcc or with nvcc.
#pragma once

#include <cstring>
#include <vector>

#include "probe.hpp"

#ifdef KD_GPU
constexpr bool on_gpu = true;
#define EVERYWHERE __host__ __device__ inline
#else
constexpr bool on_gpu = false;
#define EVERYWHERE inline
#endif

// A copy of a vector where the kernels can reach it.
template <typename T> class DeviceArray {
  public:
    DeviceArray(const DeviceArray &) = delete;
    T * data() const { return data_; }

#ifdef KD_GPU
    explicit DeviceArray(const std::vector<T> & values) : count_(values.size()) {
        kd::require(KD_GPU(Malloc)((void **) &data_, count_ * sizeof(T)));
        write(values);
    }
    ~DeviceArray() { (void) KD_GPU(Free)(data_); }
#else
    explicit DeviceArray(const std::vector<T> & values) : count_(values.size()) {
        data_ = (T *) operator new(count_ * sizeof(T), page);
        write(values);
    }
    ~DeviceArray() { operator delete(data_, page); }
#endif

    void write(const std::vector<T> & values) { copy(data_, values.data()); }
    std::vector<T> read() const {
        std::vector<T> values(count_);
        copy(values.data(), data_);
        return values;
    }

  private:
#ifdef KD_GPU
    void copy(T * to, const T * from) const {
        kd::require(KD_GPU(Memcpy)(to, from, count_ * sizeof(T), KD_GPU(MemcpyDefault)));
    }
#else
    static constexpr std::align_val_t page{4096};
    void copy(T * to, const T * from) const { std::memcpy(to, from, count_ * sizeof(T)); }
#endif
    size_t count_;
    T * data_ = nullptr;
};
