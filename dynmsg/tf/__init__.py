"""TensorFlow 2.22's message types. The package `tensorflow.eager` is `dynmsg.tf.eager`, and so on."""

from dynmsg._schema.bundled import bundled as _bundled

_bundled("tensorflow").install(__name__, package="tensorflow")
