// Stands in for Vitis' header of this name when g++ compiles a project. Vitis never sees it.
// It compiles and runs faster than that one, which keeps a name and a std::deque for each stream.
#ifndef L1GNN_CSIM_HLS_STREAM_H
#define L1GNN_CSIM_HLS_STREAM_H

#include <cstdlib>
#include <cstring>

namespace hls {

// A ring of bytes that doubles when it is full. All element types share its code.
class byte_ring {
    char *bytes = nullptr;
    size_t room = 0, first = 0, used = 0;

  public:
#ifdef L1GNN_STREAMS_END_WITH_THREAD // static ones last as long as the process, and need no guard
    ~byte_ring() { free(bytes); }
#endif

    bool empty() const { return !used; }

    __attribute__((noinline)) void *pushed(size_t size) {
        if (used == room) {
            bytes = static_cast<char *>(realloc(bytes, room = 2 * room + size));
            memcpy(bytes + used, bytes, first);
        }
        const size_t place = first + used;
        used += size;
        return bytes + (place < room ? place : place - room);
    }

    __attribute__((noinline)) const void *popped(size_t size) {
        if (!used)
            abort(); // in hardware this would stall for good
        const size_t place = first;
        first = first + size == room ? 0 : first + size;
        used -= size;
        return bytes + place;
    }
};

template <typename T> class stream {
    byte_ring ring;

  public:
    bool empty() const { return ring.empty(); }
    T read() { return *static_cast<const T *>(ring.popped(sizeof(T))); }
    void write(const T &value) { memcpy(ring.pushed(sizeof(T)), &value, sizeof(T)); }
    bool read_nb(T &value) { return !empty() && (value = read(), true); }
    bool write_nb(const T &value) { return write(value), true; }
};

} // namespace hls

#endif
