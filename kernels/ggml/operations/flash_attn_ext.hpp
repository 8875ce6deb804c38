// FLASH_ATTN_EXT over a cache that is laid out as llama.cpp's is.
#pragma once

#include "../graph.hpp"
#include "../weights.hpp"

// As llama.cpp asks for. Newer revisions have one function for every operation, in place of attention's own.
template <typename Tensor>
auto sum_in_f32(Tensor * attention, int) -> decltype(ggml_prec_set_acc(attention, GGML_PREC_F32), void()) {
    if (!ggml_prec_set_acc(attention, GGML_PREC_F32)) throw kd::Failed("ggml refuses to sum attention in f32");
}

template <typename Tensor> void sum_in_f32(Tensor * attention, long) {
    ggml_flash_attn_ext_set_prec(attention, GGML_PREC_F32);
}

template <typename Tensor>
auto add_sinks(Tensor * attention, Tensor * sinks, int) -> decltype(ggml_flash_attn_ext_add_sinks(attention, sinks)) {
    ggml_flash_attn_ext_add_sinks(attention, sinks);
}

template <typename Tensor> void add_sinks(Tensor *, Tensor *, long) { throw kd::Unsupported("this ggml has no sinks"); }

// Whether values may be shorter than keys. Before March 2025 the result had the keys' size.
inline bool values_may_differ() {
    const Tensors context(3);
    ggml_tensor * keys = ggml_new_tensor_2d(context, GGML_TYPE_F16, 64, 1);
    ggml_tensor * values = ggml_new_tensor_2d(context, GGML_TYPE_F16, 32, 1);
    return ggml_flash_attn_ext(context, keys, keys, values, nullptr, 1, 0, 0)->ne[0] == values->ne[0];
}

struct Attention {
    int64_t head_size, heads, gqa, kv, n;
    bool masked;
    int64_t value_size = head_size;
    std::shared_ptr<const Weights> keys = {}, values = {};  // one cache may be both
    SharedInput<float> queries = {}, sinks = {};
    SharedInput<ggml_fp16_t> mask = {};

    float scale() const { return 1 / std::sqrt(float(head_size)); }
    int64_t cache_row(int64_t head, int64_t position) const { return position * (heads / gqa) + head / gqa; }

    // The mask is causal, and hides a few last cells too, as it does the cache's padding.
    int64_t visible(int64_t query) const {
        return masked ? std::max<int64_t>(kv - std::min<int64_t>(kv / 8, 100) - (n - 1 - query), 1) : kv;
    }

    void make_mask(const Device & device) {
#ifdef GGML_KQ_MASK_PAD
        const int64_t rows = GGML_PAD(n, GGML_KQ_MASK_PAD);
#else
        const int64_t rows = n;
#endif
        std::vector<ggml_fp16_t> cells(element_count({kv, rows}), ggml_fp32_to_fp16(-INFINITY));
        for (int64_t query = 0; query < n; query++) std::fill_n(&cells[query * kv], visible(query), ggml_fp16_t(0));
        mask = upload(device, GGML_TYPE_F16, {kv, rows}, std::move(cells));
    }

    // A sink is a score with no value. Each is about as strong as all positions together, so a lost one shows.
    void make_sinks(const Device & device, uint64_t seed) {
        std::vector<float> scores = random_values(heads, seed);
        for (float & score : scores) score += std::log(4.0f * kv);
        sinks = upload(device, GGML_TYPE_F32, {heads}, std::move(scores));
    }

    // The first `length` elements of each head, at the positions that are filled.
    ggml_tensor * filled_part(ggml_context * context, ggml_tensor * cache, int64_t length) const {
        if (cache->ne[0] == length && cache->ne[2] == kv) return cache;
        return ggml_view_4d(context, cache, length, cache->ne[1], kv, 1, cache->nb[1], cache->nb[2], cache->nb[3], 0);
    }

    ggml_tensor * build(ggml_context * context, int64_t execution) const {
        const auto by_head = [&](ggml_tensor * tensor) { return ggml_permute(context, tensor, 0, 2, 1, 3); };
        ggml_tensor * k = filled_part(context, keys->copy_for(execution), head_size);
        ggml_tensor * v = filled_part(context, values->copy_for(execution), value_size);
        ggml_tensor * out = ggml_flash_attn_ext(context, by_head(queries->tensor), by_head(k), by_head(v),
                                                mask ? mask->tensor : nullptr, scale(), 0, 0);
        if (sinks) add_sinks(out, sinks->tensor, /*newer_first=*/0);
        sum_in_f32(out, /*newer_first=*/0);
        return out;
    }

    // Adds up the weight that falls on each of the pool's chunks, and only then looks at their values.
    std::vector<double> expected(int64_t query, int64_t head) const {
        const auto products = keys->products_with(&queries->values[(query * heads + head) * head_size]);
        std::vector<double> shares(values->chunks_a_row * Pool::chunks), out(values->chunks_a_row * values->chunk_length);
        double total = sinks ? std::exp(double(sinks->values[head])) : 0;
        for (int64_t position = 0; position < visible(query); position++) {
            const int64_t row = cache_row(head, position);
            const double share = std::exp(scale() * keys->row_product(row, products));
            total += share;
            for (int64_t part = 0; part < values->chunks_a_row; part++) {
                shares[part * Pool::chunks + values->chunk_at(row, part)] += share;
            }
        }
        for (size_t i = 0; i < shares.size(); i++) {
            const float * chunk = values->chunk_values(int(i % Pool::chunks));
            double * part = &out[i / Pool::chunks * values->chunk_length];
            for (int64_t j = 0; j < values->chunk_length; j++) part[j] += shares[i] / total * chunk[j];
        }
        out.resize(value_size);
        return out;
    }

    // Every element must be written; a sample of the rows, with the first and the last, is compared.
    double error(const std::vector<float> & out, uint64_t seed) const {
        if (!std::all_of(out.begin(), out.end(), [](float value) { return std::isfinite(value); })) return NAN;
        const int64_t rows = n * heads, samples = std::min(rows, std::clamp<int64_t>((2 << 20) / kv, 32, 256));
        kd::Random random(seed);
        kd::ErrorMeter meter;
        for (int64_t sample = 0; sample < samples; sample++) {
            const int64_t first = sample * rows / samples, span = (sample + 1) * rows / samples - first;
            const int64_t row = sample == samples - 1 ? rows - 1 : sample == 0 ? 0 : first + random.below(uint32_t(span));
            const auto reference = expected(row / heads, row % heads);
            for (int64_t i = 0; i < value_size; i++) meter.add(out[row * value_size + i], reference[i]);
        }
        return meter.error();
    }
};

inline Workload flash_attention(const Device & device, const kd::Cell & cell) {
    Attention attention{size(cell, "hs", 128), size(cell, "heads", 32), size(cell, "gqa", 4), size(cell, "kv"),
                        size(cell, "n"), choice(cell, "mask", {"causal", "none"}) == "causal"};
    const auto [head_size, heads, kv, n] = std::tuple(attention.head_size, attention.heads, attention.kv, attention.n);
    if (heads % attention.gqa) throw kd::Unsupported("heads must be a multiple of gqa");
    const int64_t value_size = attention.value_size = size(cell, "hsv", head_size), capacity = size(cell, "capacity", kv);
    const bool latent = choice(cell, "values", {"own", "keys"}) == "keys";
    if (capacity < kv) throw kd::Unsupported("capacity must not be below kv");
    if (latent && value_size > head_size) throw kd::Unsupported("with values=keys, hsv must not exceed hs");
    if (value_size != head_size && !values_may_differ()) throw kd::Unsupported("in this ggml, hsv must equal hs");
    const Rotation rotation(device, cell, n);
    WeightSpec spec{"keys", type_named(cell.text("type", "f16")), head_size, heads / attention.gqa, capacity};
    const double bytes_read = spec.bytes() * kv / capacity * (latent ? 1 : 1 + double(value_size) / head_size);
    spec.copies = rotation.pieces(bytes_read);
    spec.buffer_type = device.default_buffer_type();
    attention.keys = Weights::get(device, spec);
    spec.role = "values";
    spec.k = value_size;
    attention.values = latent ? attention.keys : Weights::get(device, spec);
    // Large enough for a few positions to stand out: an even average would hide a wrong index.
    attention.queries = random_input(device, {head_size, heads, n}, cell.seed(), 5);
    if (attention.masked) attention.make_mask(device);
    if (choice(cell, "sinks", {"no", "yes"}) == "yes") attention.make_sinks(device, cell.seed() + 1);

    Workload workload;
    workload.variants = spec.copies;
    workload.flops = 2.0 * (head_size + value_size) * heads * kv * n;
    workload.bytes = bytes_read;
    workload.details = {{"cache", rotation.name()}};
    workload.build = [=](ggml_context * context, int64_t execution) { return Outputs{attention.build(context, execution)}; };
    // Backends sum in half precision, so the error grows with the context.
    const double limit = 1e-3 * std::max(1.0, kv / 1024.0);
    workload.check = [attention, limit, seed = cell.seed()](const Outputs & outputs, int64_t) {
        return kd::Check{attention.error(download<float>(outputs[0]), seed), limit, "", attention.keys->pool.note};
    };
    return workload;
}

static const Operation flash_attention_operation("FLASH_ATTN_EXT", flash_attention);
