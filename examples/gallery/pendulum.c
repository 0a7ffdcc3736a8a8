/* Chaos: a pendulum swings over three magnets. Each pixel is a place to let it go from, and has the
 * colour of the magnet where it comes to rest: darker, the further it travels.
 *
 *     treadle cc -O2 pendulum.c -lm -o pendulum && ./pendulum > pendulum.ppm
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAGNETS = 3, STEPS = 1500 };
static const double magnet_x[MAGNETS] = {0, -0.8660254037844386, 0.8660254037844386};
static const double magnet_y[MAGNETS] = {-1, 0.5, 0.5};
static const double paint[MAGNETS][3] = {{255, 90, 70}, {255, 215, 90}, {70, 170, 255}};

static double squared(double x, double y) { return x * x + y * y; }

static void draw(int size, unsigned char* pixels) {
  const double dt = 0.02, friction = 0.2, gravity = 0.5, height = 0.25;
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) {
      double x = 5.0 * column / size - 2.5, y = 5.0 * row / size - 2.5;
      double vx = 0, vy = 0, travel = 0;
      for (int step = 0; step < STEPS; ++step) {
        double ax = -gravity * x - friction * vx, ay = -gravity * y - friction * vy;
        for (int m = 0; m < MAGNETS; ++m) {
          const double dx = magnet_x[m] - x, dy = magnet_y[m] - y;
          const double d2 = squared(dx, dy) + height * height;
          const double pull = 1 / (d2 * sqrt(d2));
          ax += pull * dx;
          ay += pull * dy;
        }
        vx += dt * ax;
        vy += dt * ay;
        x += dt * vx;
        y += dt * vy;
        travel += dt * squared(vx, vy);
      }
      int nearest = 0;
      for (int m = 1; m < MAGNETS; ++m) {
        if (squared(magnet_x[m] - x, magnet_y[m] - y) <
            squared(magnet_x[nearest] - x, magnet_y[nearest] - y))
          nearest = m;
      }
      for (int c = 0; c < 3; ++c)
        pixels[(row * size + column) * 3 + c] = paint[nearest][c] / (1 + travel * travel / 900);
    }
  }
}

int main(int argc, char** argv) {
  const int size = argc > 1 ? atoi(argv[1]) : 600;
  unsigned char* pixels = size < 1 || size > 20000 ? NULL : calloc((size_t)size * size, 3);
  if (pixels == NULL) return fprintf(stderr, "usage: pendulum [SIZE] > FILE.ppm\n"), 1;
  draw(size, pixels);
  printf("P6 %d %d 255\n", size, size);
  fwrite(pixels, 3, (size_t)size * size, stdout);
  free(pixels);
}
