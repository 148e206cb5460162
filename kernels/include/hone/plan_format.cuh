// The binary format of a plan. It is defined here alone: plan.cuh writes it on the device, hone's C++ reads it, and an
// export gets the constants, codes and groups below translated into Python. So this file holds only plain integer
// constants, enums that count from 0, and structs of words.
//
// Everything is a sequence of 64-bit little-endian words. A group is the words of one struct, in order. A code is the
// value of an enumerator, a flag is 0 or 1, and a real number is the bits of a double.
//
//   request   Request, the shape's dimensions, then the values that the role adds
//   plan      Header, then records until Header::words is reached. Only an accepted plan's records count.
//   record    a Record code, and then for
//               scratch      the size in bytes
//               launch       LaunchHead, the kernel's name packed 8 bytes to a word and padded with zeros, a word for
//                            each template argument, and each argument
//               gemm         GemmHead, then Place and Strides for each of a, b and c
//   argument  an ArgumentKind code, and then for
//               buffer       Place
//               integer      its value
//               real         its value
//               tensor_map   Place, MapHead, and an Axis for each dimension, innermost first
//               scalar       the Place of an input whose value each call brings
#pragma once

namespace hone::plan_format {

using Word = long long;

constexpr Word kMostWords = 8388608;  // 64 MiB
constexpr Word kMostSteps = 100000;
constexpr Word kMostKernels = 256;
constexpr Word kMostScratchBuffers = 256;
constexpr Word kMostNameBytes = 1024;
constexpr Word kMostTemplateArguments = 16;
constexpr Word kMostArguments = 64;
constexpr Word kMostAxes = 5;

// Which plan of a file to run. A candidate has the first; a problem has the others.
enum class Role { solve, generate, check, inspect };

enum class Status { accepted, declined, overflowed };
enum class Record { scratch, launch, gemm };
enum class ArgumentKind { buffer, integer, real, tensor_map, scalar };
enum class Element { other, f32, f64, f16, bf16, f8, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

// f32 also serves FP16 and BF16 operands. tf32 lets FP32 operands use tensor cores.
enum class Compute { f32, tf32, f64 };

struct Request {
  Word role, most_words;
  Word capability, multiprocessors, shared_bytes, l2_bytes;
};

struct Header {
  Word words;  // these two included
  Word status;
};

struct LaunchHead {
  Word name_bytes, template_arguments, arguments;
  Word grid_x, grid_y, grid_z;
  Word block_x, block_y, block_z;
  Word cluster_x, cluster_y, cluster_z;
  Word shared_bytes, dependent, cooperative;
};

struct GemmHead {
  Word m, n, k, batch, compute, alpha, beta;
};

struct Place {
  Word element, read_only;
  Word buffer;  // the problem's tensors come first, then the scratch buffers in the order of their records
  Word offset;  // in bytes
};

struct Strides {
  Word row, batch;  // in elements
  Word transposed;
};

struct MapHead {
  Word axes;
  Word swizzle;  // in bytes
};

struct Axis {
  Word size;    // in elements
  Word stride;  // in bytes; that of the innermost is not used
  Word box;     // in elements
};

// Beside each kernel, the compiled code holds its signature: 32-bit integers, first the number of parameters, and then
// kMostArguments codes. A parameter's code is its ParameterKind times kParameterKindUnit, plus its Element.
enum class ParameterKind { scalar, pointer, const_pointer, tensor_map };
constexpr Word kParameterKindUnit = 256;

}  // namespace hone::plan_format
