"""What the autoencoders and the taggers share: a graph of tracks and two EdgeConv blocks."""

from torch import Tensor

from l1gnn import qnn
from l1gnn.data.frames import TrackFraming
from l1gnn.models.base import Model
from l1gnn.models.llp.config import AnyTrackConfig, WordConfig
from l1gnn.models.llp.front import THRESHOLD_FIELD
from l1gnn.models.llp.track_words import word_front
from l1gnn.models.llp.true_tracks import true_front
from l1gnn.reference import NEIGHBOUR_OVERFLOW, OUTPUTS


class Encoder(Model):
    """Frames of tracks in; a few latent values for each track out."""

    batch_events = 32
    config: AnyTrackConfig
    framing: TrackFraming

    def __init__(self, config: AnyTrackConfig) -> None:
        super().__init__()
        self.config, network = config, config.network
        front = word_front(config) if isinstance(config, WordConfig) else true_front(config)
        self.framing, self.feature_names = front.framing, front.feature_names
        self.tracks = qnn.Fields(front.framing.fields)
        self.setting = qnn.Fields([THRESHOLD_FIELD])
        self.sort, self.features = front.sort, front.features
        self.graph, self.edge_features = front.graph, front.edge_features
        if dict(config.graph).get("search") == "all_pairs":
            self.output_names = (*OUTPUTS, NEIGHBOUR_OVERFLOW)
        self.encoder1 = self.block(0, 2 * len(self.feature_names) + front.edge_width, network.width)
        self.encoder2 = self.block(1, 2 * network.width, network.latent, signed=True)
        self.decision = qnn.Accept()

    def dense(self, layer: int, inputs: int, outputs: int, *, signed: bool = False) -> qnn.Dense:
        bits = self.config.quantization
        precision = (
            qnn.Precision(bits.weight_bits[layer], bits.activation_bits[layer]) if bits else None
        )
        return qnn.Dense(inputs, outputs, relu=not signed, precision=precision)

    def block(self, place: int, inputs: int, outputs: int, *, signed: bool = False) -> qnn.EdgeConv:
        hidden = widths[place] if (widths := self.config.network.hidden) else outputs
        first = self.dense(2 * place, inputs, hidden)
        return qnn.EdgeConv(first, self.dense(2 * place + 1, hidden, outputs, signed=signed))

    def encode(self, nodes: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        """The sorted tracks' latent values and features, their graph, their mask and any flag."""
        tracks, valid = self.sort(self.tracks(nodes), valid)
        features = self.features(tracks)
        edge_index, flags = self.graph(tracks, valid)
        hidden = self.encoder1(features, edge_index, self.edge_features(tracks, edge_index))
        return self.encoder2(hidden, edge_index), features, edge_index, valid, *flags
