// What generated shaders call. GLSL ES promises neither exact division nor unfused arithmetic, and may
// flush denormals, so floats are handled as their bits. A uvec2 is a 64-bit number, low word first.
// NaNs come out as they do on x86.
//
// A shader gets the paragraphs that it mentions, by their second word, and those that they mention in
// turn, which must stand above them. There is room for 64.

// The word at a byte address, from the two that hold it.
uint straddle(uint low, uint high, uint at) {
    uint bits = at % 4u * 8u;
    return low >> bits | high << 31u - bits << 1;
}

uint swap16(uint x) {
    return x >> 8 & 0x00FF00FFu | x << 8 & 0xFF00FF00u;
}

uint swap32(uint x) {
    return swap16(x >> 16 | x << 16);
}

uvec2 swap64(uvec2 x) {
    return uvec2(swap32(x.y), swap32(x.x));
}

// Elements of `size` bytes, in the opposite order.
uint mirror4(uint x, uint size) {
    return size == 1u ? swap32(x) : size == 2u ? x >> 16 | x << 16 : x;
}

uvec4 mirror16(uvec4 x, uint size) {
    if (size == 8u) return x.zwxy;
    return uvec4(mirror4(x.w, size), mirror4(x.z, size), mirror4(x.y, size), mirror4(x.x, size));
}

uint extend(uint x, uint bits) {
    uint top = 1u << bits - 1u;
    return (x ^ top) - top;
}

uvec2 widen(uint x, bool is_signed) {
    return uvec2(x, is_signed && x >= 0x80000000u ? ~0u : 0u);
}

// Of a number that is not 0. With the next bit cleared, no rounding can reach the exponent.
int highest_bit(uint x) {
    return int(floatBitsToUint(float(x & ~(x >> 1))) >> 23) - 127;
}

uvec2 full_product(uint a, uint b) {
    uvec2 product;
#if __VERSION__ >= 310
    umulExtended(a, b, product.y, product.x);
#else
    uint first = (a >> 16) * (b & 0xFFFFu) + ((a & 0xFFFFu) * (b & 0xFFFFu) >> 16);
    uint second = (a & 0xFFFFu) * (b >> 16) + (first & 0xFFFFu);
    product = uvec2(a * b, (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16));
#endif
    return product;
}

uvec2 add64(uvec2 a, uvec2 b) {
    return a + b + uvec2(0u, a.x + b.x < a.x);
}

uvec2 subtract64(uvec2 a, uvec2 b) {
    return a - b - uvec2(0u, a.x < b.x);
}

uvec2 multiply64(uvec2 a, uvec2 b) {
    return full_product(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x);
}

bool below64(uvec2 a, uvec2 b, bool is_signed) {
    return a.y == b.y ? a.x < b.x : is_signed ? int(a.y) < int(b.y) : a.y < b.y;
}

uvec2 left64(uvec2 x, uint bits) {
    if (bits >= 32u) return uvec2(0u, x.x << bits - 32u);
    return uvec2(x.x << bits, x.y << bits | x.x >> 31u - bits >> 1);
}

uvec2 right64(uvec2 x, uint bits) {
    if (bits >= 32u) return uvec2(bits < 64u ? x.y >> bits - 32u : 0u, 0u);
    return uvec2(x.x >> bits | x.y << 31u - bits << 1, x.y >> bits);
}

// The lowest bit remembers whether anything fell off.
uint sticky_right(uint x, int bits) {
    return bits >= 32 ? min(x, 1u) : x >> bits | min(x << 31 - bits << 1, 1u);
}

// x / 2^bits, to nearest even.
uint round_off(uint x, int bits) {
    return x + (1u << bits - 1) - 1u + (x >> bits & 1u) >> bits;
}

// The float32 nearest to digits * 2^(field - 157), where the lowest digit may be sticky.
uint nearest_float32(uint sign_bit, int field, uint digits) {
    if (digits == 0u) return sign_bit;
    int excess = highest_bit(digits) - 30;
    field += excess;
    if (field >= 255) return sign_bit | 0x7F800000u;
    digits = sticky_right(digits << max(-excess, 0), max(excess, 0) + max(1 - field, 0));
    return sign_bit | (uint(max(field - 1, 0)) << 23) + round_off(digits, 7);
}

// Of a size that is finite and not 0: 24 digits that start with a 1, and their exponent.
uint digits_float32(uint size, out int field) {
    field = int(size >> 23);
    if (field > 0) return size & 0x7FFFFFu | 0x800000u;
    field = highest_bit(size) - 22;
    return size << 1 - field;
}

bool is_nan_float32(uint x) {
    return (x & 0x7FFFFFFFu) > 0x7F800000u;
}

bool below_float32(uint a, uint b) {
    return (int(a) < 0 ? -int(a & 0x7FFFFFFFu) : int(a)) < (int(b) < 0 ? -int(b & 0x7FFFFFFFu) : int(b));
}

// The NaN that an operation on these gives.
uint nan_from(uint a, uint b) {
    return is_nan_float32(a) ? a | 0x400000u : is_nan_float32(b) ? b | 0x400000u : 0xFFC00000u;
}

uint add_float32(uint a, uint b) {
    bool in_order = a << 1 >= b << 1, opposite = int(a ^ b) < 0;
    uint large = in_order ? a : b, small = in_order ? b : a;
    if (large << 1 >= 0xFF000000u)
        return is_nan_float32(large) || (large ^ small) == 0x80000000u ? nan_from(a, b) : large;
    if ((large ^ small) == 0x80000000u) return 0u;
    if (small << 1 == 0u) return large;
    int field, small_field;
    uint digits = digits_float32(large & 0x7FFFFFFFu, field) << 7;
    uint addend = digits_float32(small & 0x7FFFFFFFu, small_field) << 7;
    addend = sticky_right(addend, field - small_field);
    return nearest_float32(large & 0x80000000u, field, opposite ? digits - addend : digits + addend);
}

uint subtract_float32(uint a, uint b) {
    return add_float32(a, is_nan_float32(b) ? b : b ^ 0x80000000u);
}

uint multiply_float32(uint a, uint b) {
    uint sign_bit = (a ^ b) & 0x80000000u, x = a & 0x7FFFFFFFu, y = b & 0x7FFFFFFFu;
    if (max(x, y) >= 0x7F800000u)
        return max(x, y) > 0x7F800000u || min(x, y) == 0u ? nan_from(a, b) : sign_bit | 0x7F800000u;
    if (min(x, y) == 0u) return sign_bit;
    int x_field, y_field;
    uvec2 product = full_product(digits_float32(x, x_field) << 8, digits_float32(y, y_field) << 8);
    return nearest_float32(sign_bit, x_field + y_field - 127, product.y | min(product.x, 1u));
}

uint divide_float32(uint a, uint b) {
    uint sign_bit = (a ^ b) & 0x80000000u, x = a & 0x7FFFFFFFu, y = b & 0x7FFFFFFFu;
    if (max(x, y) > 0x7F800000u || x == y && (x == 0u || x == 0x7F800000u)) return nan_from(a, b);
    if (x == 0x7F800000u || y == 0u) return sign_bit | 0x7F800000u;
    if (x == 0u || y == 0x7F800000u) return sign_bit;
    int x_field, y_field;
    uint rest = digits_float32(x, x_field) << 6, divisor = digits_float32(y, y_field), quotient = 0u;
    for (int i = 0; i < 4; i++) {
        quotient = (quotient << 8) + rest / divisor;
        rest = rest % divisor << 8;
    }
    return nearest_float32(sign_bit, x_field - y_field + 127, quotient | min(rest, 1u));
}

uint rint_float32(uint x) {
    int field = int(x >> 23 & 0xFFu);
    if (field >= 150) return x;
    uint whole = field < 126 ? 0u : round_off(x & 0x7FFFFFu | 0x800000u, 150 - field);
    return nearest_float32(x & 0x80000000u, 157, whole);
}

uint float32_from_integer(uint x, bool is_signed) {
    bool negative = is_signed && int(x) < 0;
    return nearest_float32(negative ? 0x80000000u : 0u, 157, negative ? 0u - x : x);
}

// It saturates, and a NaN gives 0.
uint integer_from_float32(uint x, uint bits, bool is_signed) {
    int exponent = int(x >> 23 & 0xFFu) - 127, room = int(bits) - int(is_signed);
    bool negative = int(x) < 0;
    if (exponent < 0 || is_nan_float32(x) || negative && !is_signed) return 0u;
    uint greatest = ~0u >> 32 - room;
    if (exponent >= room) return negative ? ~greatest : greatest;
    uint size = (x << 8 | 0x80000000u) >> 31 - exponent;
    return negative ? 0u - size : size;
}

uint float16_from_float32(uint x) {
    uint size = x & 0x7FFFFFFFu, fraction = x & 0x7FFFFFu, nan = 0x7E00u | fraction >> 13;
    uint subnormal = fraction | 0x800000u, normal = size - (112u << 23);
    uint digits = size < 113u << 23 ? subnormal : normal;
    uint number = min(round_off(digits, clamp(126 - int(size >> 23), 13, 25)), 0x7C00u);
    return x >> 16 & 0x8000u | (size > 0x7F800000u ? nan : number);
}

uint float32_from_float16(uint x) {
    uint sign_bit = x >> 15 << 31, size = x & 0x7FFFu;
    if (size >= 0x7C00u) return sign_bit | size << 13 | (size > 0x7C00u ? 0x7FC00000u : 0x7F800000u);
    return size >= 0x400u ? sign_bit | (size << 13) + (112u << 23) : nearest_float32(sign_bit, 133, size);
}

uint bfloat16_from_float32(uint x) {
    return is_nan_float32(x) ? x >> 16 & 0x8000u | 0x7FC0u : round_off(x, 16);
}

uint float32_from_bfloat16(uint x) {
    return x << 16;
}

// Any number, on the way between two types of which one has 64 bits. Its digits start with a 1 of the
// weight 2^exponent. But for 0 the exponent is -9999, and for what is not finite it is 9999.
struct Real {
    bool negative;
    int exponent;
    uvec2 digits;
};

Real normal_real(bool negative, int exponent, uvec2 digits) {
    if (digits == uvec2(0u)) return Real(negative, -9999, digits);
    int zeros = digits.y != 0u ? 31 - highest_bit(digits.y) : 63 - highest_bit(digits.x);
    return Real(negative, exponent - zeros, left64(digits, uint(zeros)));
}

uvec2 round_off64(uvec2 x, uint bits) {
    if (bits > 64u) return uvec2(0u);
    uvec2 kept = right64(x, bits), rest = left64(x, 64u - bits);
    return add64(kept, uvec2(below64(uvec2(0u, 0x80000000u), rest | uvec2(kept.x & 1u, 0u), false), 0u));
}

Real real_from_integer(uvec2 x, bool is_signed) {
    bool negative = is_signed && int(x.y) < 0;
    return normal_real(negative, 63, negative ? subtract64(uvec2(0u), x) : x);
}

Real real_from_float(uvec2 x, uint exponent_bits, uint fraction_bits) {
    uint top = (1u << exponent_bits) - 1u, head = right64(x, fraction_bits).x, field = head & top;
    uvec2 digits = right64(left64(x, 64u - fraction_bits), 1u);
    if (field == top) return Real(head > top, 9999, digits);
    digits.y |= min(field, 1u) << 31;
    return normal_real(head > top, int(max(field, 1u)) - int(top / 2u), digits);
}

uvec2 float_from_real(Real x, uint exponent_bits, uint fraction_bits) {
    uint top = (1u << exponent_bits) - 1u;
    int field = min(x.exponent + int(top / 2u), int(top));
    uvec2 size;
    if (field < int(top))
        size = add64(left64(uvec2(max(field - 1, 0), 0u), fraction_bits),
                     round_off64(x.digits, 63u - fraction_bits + uint(max(1 - field, 0))));
    else if (x.exponent == 9999 && x.digits != uvec2(0u))
        size = left64(uvec2(top, 0u), fraction_bits) |
               right64(x.digits | uvec2(0u, 0x40000000u), 63u - fraction_bits);
    else
        size = left64(uvec2(top, 0u), fraction_bits);
    return size | left64(uvec2(x.negative, 0u), exponent_bits + fraction_bits);
}

// It saturates, and a NaN gives 0.
uvec2 integer_from_real(Real x, uint bits, bool is_signed) {
    bool is_nan = x.exponent == 9999 && x.digits != uvec2(0u);
    if (x.exponent < 0 || is_nan || x.negative && !is_signed) return uvec2(0u);
    uint room = bits - uint(is_signed);
    uvec2 greatest = right64(uvec2(~0u), 64u - room);
    if (x.exponent >= int(room)) return x.negative ? ~greatest : greatest;
    uvec2 size = right64(x.digits, uint(63 - x.exponent));
    return x.negative ? subtract64(uvec2(0u), size) : size;
}

uvec2 rint_float64(uvec2 x) {
    Real real = real_from_float(x, 11u, 52u);
    if (real.exponent >= 52) return x;
    uvec2 whole = round_off64(real.digits, uint(63 - real.exponent));
    return float_from_real(normal_real(real.negative, 63, whole), 11u, 52u);
}

bool is_nan_float64(uvec2 x) {
    return below64(uvec2(0u, 0x7FF00000u), x & uvec2(~0u, 0x7FFFFFFFu), false);
}

uvec2 order_float64(uvec2 x) {
    return int(x.y) < 0 ? subtract64(uvec2(0u, 0x80000000u), x) : x;
}

bool below_float64(uvec2 a, uvec2 b) {
    return below64(order_float64(a), order_float64(b), true);
}
