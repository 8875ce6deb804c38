// Large quantised tensors, filled with a seeded draw from a pool. Plain tiling would hide indexing bugs.
#pragma once

#include <numeric>
#include <tuple>

#include "host_memory.hpp"
#include "pool.hpp"
#include "tensors.hpp"

struct WeightSpec {
    std::string role;  // tells apart two tensors of one shape
    ggml_type type;
    int64_t k, m, layers;
    int64_t copies = 1;  // equal in content, apart in memory
    ggml_backend_buffer_type_t buffer_type = nullptr;

    double bytes() const {
        if (k % ggml_blck_size(type)) {
            throw kd::Unsupported("rows of " + std::string(ggml_type_name(type)) + " must be a multiple of " +
                                  std::to_string(ggml_blck_size(type)) + " long");
        }
        return double(ggml_row_size(type, k)) * m * layers;
    }
    auto key() const { return std::tie(role, type, k, m, layers, copies, buffer_type); }
};

class Weights {
  public:
    const Pool & pool;
    const int64_t chunk_length, chunks_a_row;
    std::vector<ggml_tensor *> copies;

    // Neighbouring cells mostly differ in n alone, so what the last cell used is kept for this one.
    static std::shared_ptr<const Weights> get(const Device & device, const WeightSpec & spec) {
        for (const auto & weights : kept()) {
            if (weights->spec_.key() == spec.key()) return weights;
        }
        drop_unused();
        Tensors::release_kept = drop_unused;
        return kept().emplace_back(std::make_shared<Weights>(device, spec));
    }

    static void drop_unused() {
        const auto unused = [](const auto & weights) { return weights.use_count() == 1; };
        kept().erase(std::remove_if(kept().begin(), kept().end(), unused), kept().end());
    }

    Weights(const Device & device, const WeightSpec & spec)
        : pool(Pool::of(spec.type)),
          chunk_length(std::gcd(spec.k, Pool::longest_chunk)),
          chunks_a_row(spec.k / chunk_length),
          spec_(spec),
          owner_(spec.copies) {
        require_room(spec.bytes());
        for (int64_t i = 0; i < spec.copies; i++) {
            copies.push_back(ggml_new_tensor_3d(owner_, spec.type, spec.k, spec.m, spec.layers));
        }
        owner_.allocate(spec.buffer_type);
        ggml_backend_buffer_set_usage(owner_.buffer(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        if (is_on_the_cpu()) {
            prefer_huge_pages(ggml_backend_buffer_get_base(owner_.buffer()), ggml_backend_buffer_get_size(owner_.buffer()));
        }
        fill(device.backend);
    }

    ggml_tensor * copy_for(int64_t execution) const { return copies[execution % copies.size()]; }

    // Which of the pool's chunks stands at a position of a row.
    int chunk_at(int64_t row, int64_t position) const { return picks_[row * chunks_a_row + position]; }
    const float * chunk_values(int chunk) const { return &pool.values[chunk * chunk_length]; }

    // A vector's product with each chunk at each position, after which a row's product is a few look-ups.
    std::vector<double> products_with(const float * vector) const {
        std::vector<double> products(chunks_a_row * Pool::chunks);
        for (int64_t position = 0; position < chunks_a_row; position++) {
            const float * part = vector + position * chunk_length;
            for (int chunk = 0; chunk < Pool::chunks; chunk++) {
                const float * values = chunk_values(chunk);
                products[position * Pool::chunks + chunk] =
                    std::transform_reduce(part, part + chunk_length, values, 0.0, std::plus<>(), std::multiplies<double>());
            }
        }
        return products;
    }

    double row_product(int64_t row, const std::vector<double> & products) const {
        double sum = 0;
        for (int64_t position = 0; position < chunks_a_row; position++) {
            sum += products[position * Pool::chunks + chunk_at(row, position)];
        }
        return sum;
    }

  private:
    WeightSpec spec_;
    Tensors owner_;
    std::vector<uint8_t> picks_;

    static std::vector<std::shared_ptr<const Weights>> & kept() {
        static std::vector<std::shared_ptr<const Weights>> weights;
        return weights;
    }

    bool is_on_the_cpu() const {
        const auto device = ggml_backend_buft_get_device(spec_.buffer_type);
        return !device || !Device::is_gpu(device);
    }

    void fill(ggml_backend_t backend) {
        const size_t chunk_bytes = ggml_row_size(spec_.type, chunk_length), bytes = ggml_nbytes(copies[0]);
        static std::vector<char> staging;  // kept, since fresh pages cost more than filling them
        if (staging.size() < bytes) {
            staging = std::vector<char>();
            staging.reserve(bytes);
            prefer_huge_pages(staging.data(), bytes);
            staging.resize(bytes);
        }
        kd::Random random(kd::hash(spec_.role) + spec_.k * 31 + spec_.m);
        picks_.resize(bytes / chunk_bytes);
        for (size_t i = 0; i < picks_.size(); i++) {
            picks_[i] = uint8_t(random.below(Pool::chunks));
            std::memcpy(&staging[i * chunk_bytes], &pool.bytes[picks_[i] * chunk_bytes], chunk_bytes);
        }
        // A buffer that rearranges weights takes whole tensors from the host, and gives nothing back.
        const auto device = ggml_backend_buft_get_device(spec_.buffer_type);
        const bool plain = device && ggml_backend_dev_buffer_type(device) == spec_.buffer_type;
        for (ggml_tensor * copy : copies) {
            if (plain && copy != copies[0]) {
                ggml_backend_tensor_copy_async(backend, backend, copies[0], copy);
            } else {
                ggml_backend_tensor_set(copy, staging.data(), 0, bytes);
            }
        }
        ggml_backend_synchronize(backend);
    }
};

// How a cell reads its weights. In decode a model streams them from memory, and no cache helps.
struct Rotation {
    static constexpr int64_t widest_decode = 8, most_copies = 512;
    const bool cold;
    const double target_bytes;

    Rotation(const Device & device, const kd::Cell & cell, int64_t n)
        : cold(cell.params.count("cache") ? choice(cell, "cache", {"cold", "warm"}) == "cold" : n <= widest_decode),
          target_bytes(cold ? device.rotation_bytes(cell.integer("threads", 1)) : 1) {}

    // How many pieces of this size make one round.
    int64_t pieces(double bytes) const { return std::min(int64_t(std::ceil(target_bytes / bytes)), most_copies); }
    std::string name() const { return cold ? "cold" : "warm"; }
};
