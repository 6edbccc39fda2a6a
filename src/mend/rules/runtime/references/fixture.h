typedef texture<uchar4, 1, cudaReadModeNormalizedFloat> Colours;
template <class T> struct Traits { typedef texture<T, cudaTextureType3D> Volume; };

namespace scene {
static Colours colours;
}

