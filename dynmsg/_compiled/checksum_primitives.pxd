from cpython.bytes cimport PyBytes_AS_STRING

from dynmsg._compiled cimport byte_primitives

cdef extern from *:
    """
    /* The usual method of eight tables, which takes eight bytes in a step. The tables are filled at the first call. */
    static unsigned int dynmsg_crc32c(const unsigned char *data, Py_ssize_t size) {
        static unsigned int table[8][256];
        unsigned int crc;
        int row, byte;
        if (!table[7][255]) {
            for (row = 0; row < 8; row++) {
                for (byte = 0; byte < 256; byte++) {
                    int bit;
                    crc = row ? table[row - 1][byte] : (unsigned int)byte;
                    for (bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78u : 0);
                    table[row][byte] = crc;
                }
            }
        }
        crc = 0xFFFFFFFFu;
        for (; size >= 8; data += 8, size -= 8) {
            crc = table[7][(crc ^ data[0]) & 255] ^ table[6][(crc >> 8 ^ data[1]) & 255]
                ^ table[5][(crc >> 16 ^ data[2]) & 255] ^ table[4][(crc >> 24 ^ data[3]) & 255]
                ^ table[3][data[4]] ^ table[2][data[5]] ^ table[1][data[6]] ^ table[0][data[7]];
        }
        for (; size > 0; data++, size--) crc = crc >> 8 ^ table[0][(crc ^ *data) & 255];
        return crc ^ 0xFFFFFFFFu;
    }
    """
    unsigned int dynmsg_crc32c(const unsigned char* data, Py_ssize_t size)


cdef inline unsigned long long crc32c(bytes data, Py_ssize_t start, Py_ssize_t stop) except? 1:
    byte_primitives.check_range(data, start, stop)
    return dynmsg_crc32c(<const unsigned char*>PyBytes_AS_STRING(data) + start, stop - start)
