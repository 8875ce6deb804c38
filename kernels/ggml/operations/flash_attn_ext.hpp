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

struct Attention {
    int64_t head_size, heads, gqa, kv, n;
    bool masked;
    std::shared_ptr<const Weights> keys = {}, values = {};
    SharedInput<float> queries = {};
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

    ggml_tensor * build(ggml_context * context, int64_t execution) const {
        const auto by_head = [&](ggml_tensor * tensor) { return ggml_permute(context, tensor, 0, 2, 1, 3); };
        ggml_tensor * out =
            ggml_flash_attn_ext(context, by_head(queries->tensor), by_head(keys->copy_for(execution)),
                                by_head(values->copy_for(execution)), mask ? mask->tensor : nullptr, scale(), 0, 0);
        sum_in_f32(out, /*newer_first=*/0);
        return out;
    }

    // Adds up the weight that falls on each of the pool's chunks, and only then looks at their values.
    std::vector<double> expected(int64_t query, int64_t head) const {
        const auto products = keys->products_with(&queries->values[(query * heads + head) * head_size]);
        std::vector<double> shares(values->chunks_a_row * Pool::chunks), out(head_size);
        double total = 0;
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
            for (int64_t i = 0; i < head_size; i++) meter.add(out[row * head_size + i], reference[i]);
        }
        return meter.error();
    }
};

inline Workload flash_attention(const Device & device, const kd::Cell & cell) {
    Attention attention{size(cell, "hs", 128), size(cell, "heads", 32), size(cell, "gqa", 4), size(cell, "kv"),
                        size(cell, "n"), choice(cell, "mask", {"causal", "none"}) == "causal"};
    const auto [head_size, heads, kv, n] = std::tuple(attention.head_size, attention.heads, attention.kv, attention.n);
    if (heads % attention.gqa) throw kd::Unsupported("heads must be a multiple of gqa");
    const Rotation rotation(device, cell, n);
    WeightSpec spec{"keys", type_named(cell.text("type", "f16")), head_size, heads / attention.gqa, kv};
    spec.copies = rotation.pieces(2 * spec.bytes());
    spec.buffer_type = device.default_buffer_type();
    attention.keys = Weights::get(spec);
    spec.role = "values";
    attention.values = Weights::get(spec);
    // Large enough for a few positions to stand out: an even average would hide a wrong index.
    attention.queries = random_input(device, {head_size, heads, n}, cell.seed(), 5);
    if (attention.masked) attention.make_mask(device);

    Workload workload;
    workload.variants = spec.copies;
    workload.flops = 4.0 * head_size * heads * kv * n;
    workload.bytes = 2 * spec.bytes();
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
