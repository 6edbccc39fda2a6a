// Images, files of numbers and comparisons, behind both kits' names for them. Where a loader gets a
// null pointer, it allocates with malloc; otherwise it fills the caller's memory.
#pragma once

#include "base.h"

CUDALD_BEGIN

#include <math.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace cudald_data {

// Only float images are scaled, to the range from 0 to 1.
template <class T> T from_byte(unsigned char byte) { return static_cast<T>(byte); }
template <> inline float from_byte<float>(unsigned char byte) { return byte / 255.0f; }
template <class T> unsigned char to_byte(T value) { return static_cast<unsigned char>(value); }
inline unsigned char to_byte(float value) { return static_cast<unsigned char>(value * 255.0f); }

inline bool refuse(const char *path, const char *why) {
    fprintf(stderr, "%s: %s\n", path, why);
    return false;
}

template <class T> T *allocate(size_t count) {
    T *memory = static_cast<T *>(malloc(count ? count * sizeof(T) : 1));
    CUDALD_REQUIRE(memory, "malloc");
    return memory;
}

// A binary PGM or PPM file with one byte for each channel.
struct Image {
    unsigned width, height, channels;
    std::vector<unsigned char> bytes;

    size_t pixels() const { return static_cast<size_t>(width) * height; }

    bool read(const char *path) {
        std::ifstream file(path, std::ios::binary);
        if (!file) return refuse(path, "cannot be opened");
        std::string magic, comment;
        unsigned numbers[3] = {0, 0, 0};
        file >> magic;
        for (int at = 0; at < 3; at++) {
            while ((file >> std::ws).peek() == '#') std::getline(file, comment);
            file >> numbers[at];
        }
        if (!file || (magic != "P5" && magic != "P6") || numbers[2] > 255) {
            return refuse(path, "is not a binary PGM or PPM image of 8 bits");
        }
        if (file.get() == '\r' && file.peek() == '\n') file.get();
        width = numbers[0];
        height = numbers[1];
        channels = magic == "P5" ? 1 : 3;
        bytes.assign(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
        if (bytes.size() / channels < pixels()) return refuse(path, "is cut short");
        bytes.resize(pixels() * channels);
        return true;
    }

    // Adds or drops a fourth channel, which holds zero.
    void set_channels(unsigned wanted) {
        std::vector<unsigned char> changed(pixels() * wanted);
        for (size_t pixel = 0; pixel < pixels(); pixel++) {
            for (unsigned channel = 0; channel < 3; channel++) {
                changed[pixel * wanted + channel] = bytes[pixel * channels + channel % channels];
            }
        }
        bytes.swap(changed);
        channels = wanted;
    }
};

template <class T> bool load_image(const char *path, T **data, unsigned *width, unsigned *height) {
    Image image;
    if (!image.read(path)) return false;
    if (!*data) *data = allocate<T>(image.bytes.size());
    std::transform(image.bytes.begin(), image.bytes.end(), *data, from_byte<T>);
    *width = image.width;
    *height = image.height;
    return true;
}

// Loads four bytes for each pixel. The function always allocates, so `*data` need not be initialised.
template <class T> bool load_padded(const char *path, T **data, unsigned *width, unsigned *height) {
    Image image;
    if (!image.read(path)) return false;
    image.set_channels(4);
    *data = allocate<T>(image.bytes.size());
    std::copy(image.bytes.begin(), image.bytes.end(), reinterpret_cast<unsigned char *>(*data));
    *width = image.width;
    *height = image.height;
    return true;
}

template <class T>
bool save_image(const char *path, const T *data, unsigned width, unsigned height,
                unsigned channels) {
    Image image = {width, height, channels, std::vector<unsigned char>()};
    for (size_t at = 0; at < image.pixels() * channels; at++) {
        image.bytes.push_back(to_byte(data[at]));
    }
    if (channels == 4) image.set_channels(3);
    std::ofstream file(path, std::ios::binary);
    file << (channels == 1 ? "P5\n" : "P6\n") << width << '\n' << height << "\n255\n";
    file << std::string(image.bytes.begin(), image.bytes.end()) << std::flush;
    return file.good() || refuse(path, "cannot be written");
}

// Numbers with spaces between them. A first line that starts with # is passed over.
template <class T> bool read_numbers(const char *path, T **data, unsigned *count) {
    std::ifstream file(path);
    if (!file) return refuse(path, "cannot be opened");
    std::string comment;
    if (file.peek() == '#') std::getline(file, comment);
    std::vector<T> numbers;
    for (T number; file >> number;) numbers.push_back(number);
    if (*data && *count != numbers.size()) return refuse(path, "holds another count of numbers");
    if (!*data) *data = allocate<T>(numbers.size());
    std::copy(numbers.begin(), numbers.end(), *data);
    *count = static_cast<unsigned>(numbers.size());
    return true;
}

template <class T, class E>
bool write_numbers(const char *path, const T *data, unsigned count, E epsilon) {
    std::ofstream file(path);
    file << "# " << epsilon << '\n';
    for (unsigned at = 0; at < count; at++) file << data[at] << ' ';
    file << std::endl;
    return file.good() || refuse(path, "cannot be written");
}

// Whether the values differ by `epsilon` at most, but for less than a `share` of them.
template <class T>
bool agree(const T *wanted, const T *found, size_t count, double epsilon, float share) {
    size_t wrong = 0;
    for (size_t at = 0; at < count; at++) {
        float difference = static_cast<float>(static_cast<double>(wanted[at]) - found[at]);
        if (!(fabsf(difference) <= epsilon)) wrong++;
    }
    return wrong == 0 || wrong < count * share;
}

// The same, where a difference must stay below `epsilon`, which counts as 0.001 at least.
template <class T>
bool agree_roughly(const T *wanted, const T *found, size_t count, float epsilon, float share) {
    return agree(wanted, found, count, nextafterf(fmaxf(epsilon, 0.001f), 0), share);
}

// Whether the error's Euclidean norm is below `epsilon` times that of `wanted`, which is not zero.
inline bool agree_in_norm(const float *wanted, const float *found, size_t count, float epsilon) {
    double error = 0, size = 0;
    for (size_t at = 0; at < count; at++) {
        double value = wanted[at], difference = value - found[at];
        error += difference * difference;
        size += value * value;
    }
    return size >= 1e-7 && sqrt(error / size) < epsilon;
}

inline bool images_agree(const char *path, const char *wanted_path, float epsilon, float share) {
    Image found, wanted;
    if (!path || !wanted_path || !found.read(path) || !wanted.read(wanted_path)) return false;
    if (found.width != wanted.width || found.bytes.size() != wanted.bytes.size()) {
        return refuse(path, "differs in size from the image that it is compared with");
    }
    // The kits count the fourth channel in the share.
    if (found.channels == 3) {
        found.set_channels(4);
        wanted.set_channels(4);
    }
    return agree(wanted.bytes.data(), found.bytes.data(), found.bytes.size(), epsilon, share);
}

}  // namespace cudald_data

CUDALD_END
