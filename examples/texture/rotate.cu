// Rotates an n by n image about its centre, taking the nearest pixel.
extern "C" __global__ void rotate(float* out, cudaTextureObject_t image, int n, float angle) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  const float centre = 0.5f * n;
  const float u = x + 0.5f - centre;
  const float v = y + 0.5f - centre;
  out[y * n + x] = tex2D<float>(image, u * cosf(angle) - v * sinf(angle) + centre,
                                u * sinf(angle) + v * cosf(angle) + centre);
}
