// A small stock of quantised values that whole matrices are drawn from: quantising them in full
// would be most of a run. Base makes each pool and head reads it, so head cannot move its own inputs.
#pragma once

#include "shared_files.hpp"
#include "types.hpp"

class Pool {
  public:
    static constexpr int chunks = 251;  // a prime, and each one's index fits a byte
    static constexpr int longest_chunk = 256;

    std::vector<char> bytes;
    std::vector<float> values;  // as base decodes them
    std::string note;

    static const Pool & of(ggml_type type) {
        static std::map<ggml_type, Pool> pools;
        return pools.try_emplace(type, type).first->second;
    }

    explicit Pool(ggml_type type) : bytes(ggml_row_size(type, count)), values(count) {
        const std::string name = ggml_type_name(type), path = shared_path(name + ".pool");
        std::ifstream file(path, std::ios::binary | std::ios::ate);
        if (!file) {
            quantise(type);
            if (may_share()) save_whole(path, {bytes_of(bytes), bytes_of(values)});
            return;
        }
        if (size_t(file.tellg()) != bytes.size() + count * sizeof(float)) {
            throw kd::Failed("the block format of " + name + " changed, so the arms cannot share inputs");
        }
        file.seekg(0).read(bytes.data(), bytes.size()).read((char *) values.data(), count * sizeof(float));
        const std::vector<float> own = decode(type, bytes.data(), count);
        kd::ErrorMeter meter;
        for (size_t i = 0; i < count; i++) meter.add(own[i], values[i]);
        if (!(meter.error() < 1e-9)) note = "the block format of " + name + " changed: the same bytes decode differently";
    }

  private:
    static constexpr size_t count = size_t(chunks) * longest_chunk;

    void quantise(ggml_type type) {
        const std::vector<float> source = random_values(count, kd::hash(ggml_type_name(type)));
        const std::vector<float> importance(longest_chunk, 1);
        ggml_quantize_chunk(type, source.data(), bytes.data(), 0, chunks, longest_chunk,
                            ggml_quantize_requires_imatrix(type) ? importance.data() : nullptr);
        values = decode(type, bytes.data(), count);
    }
};
