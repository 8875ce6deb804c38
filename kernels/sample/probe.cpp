// Puts the sample's matrix products under kerneldelta.
#include <memory>

#include "matmul.hpp"
#include "probe.hpp"

namespace {

std::vector<float> random_values(size_t count, uint64_t seed) {
    kd::Random random(seed);
    std::vector<float> values(count);
    for (float & value : values) value = random.uniform();
    return values;
}

template <typename Block> std::vector<Block> quantise(const std::vector<float> & values) {
    std::vector<Block> blocks(values.size() / block_size);
    for (size_t i = 0; i < blocks.size(); i++) blocks[i].encode(&values[i * block_size]);
    return blocks;
}

template <typename Block> struct Product {
    Shape shape;
    std::vector<Block> weights;
    std::vector<float> activations, poison;
    DeviceArray<Block> device_weights{weights};
    DeviceArray<float> device_activations{activations}, device_out{poison};

    Product(Shape shape, uint64_t seed)
        : shape(shape),
          weights(quantise<Block>(random_values(size_t(shape.m) * shape.k, seed))),
          activations(random_values(size_t(shape.k) * shape.padded_n(), seed + 1)),
          poison(size_t(shape.m) * shape.n, NAN) {}

    void run() { multiply(device_weights.data(), device_activations.data(), device_out.data(), shape); }

    kd::Check check() {
        device_out.write(poison);
        run();
        const std::vector<float> out = device_out.read();
        kd::ErrorMeter meter;
        for (int row = 0; row < shape.m; row++) {
            std::vector<double> sums(shape.n);
            for (int i = 0; i < shape.k; i++) {
                const double weight = weights[(row * shape.k + i) / block_size].decode(i % block_size);
                for (int column = 0; column < shape.n; column++) {
                    sums[column] += weight * activations[i * shape.padded_n() + column];
                }
            }
            for (int column = 0; column < shape.n; column++) meter.add(out[row * shape.n + column], sums[column]);
        }
        return {meter.error(), 1e-9};
    }
};

template <typename Block> kd::Kernel kernel_for(Shape shape, uint64_t seed) {
    const auto product = std::make_shared<Product<Block>>(shape, seed);
    kd::Kernel kernel;
    kernel.run = [product] { product->run(); };
    kernel.check = [product] { return product->check(); };
    kernel.flops = 2.0 * shape.m * shape.n * shape.k;
    kernel.one_cpu_thread = !on_gpu;
    return kernel;
}

int size(const kd::Cell & cell, const std::string & key) {
    const int64_t value = cell.integer(key);
    if (value < 1 || value > 32768) throw kd::Unsupported(key + " must be from 1 to 32768");
    return int(value);
}

kd::Kernel prepare(const kd::Cell & cell) {
    const Shape shape{size(cell, "m"), size(cell, "n"), size(cell, "k")};
    const std::string type = cell.text("type");
    if (cell.op != "MUL_MAT" || shape.k % block_size) throw kd::Unsupported("only MUL_MAT, with k a multiple of 32");
    if (type == "q8_0") return kernel_for<BlockQ8>(shape, cell.seed());
    if (type == "q4_0") return kernel_for<BlockQ4>(shape, cell.seed());
    if (type == "iq4_nl") return kernel_for<BlockQ4NonLinear>(shape, cell.seed());
    throw kd::Unsupported("no type " + type);
}

}  // namespace

int main() { return kd::serve(kd::open_device(), prepare); }
