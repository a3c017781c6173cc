package dev.sluice.app.config.yaml;

import dev.sluice.app.config.CanonicalPolicyYaml;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.comments.CommentLine;
import org.yaml.snakeyaml.composer.Composer;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.events.CollectionEndEvent;
import org.yaml.snakeyaml.events.CollectionStartEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.resolver.Resolver;

/**
 * SnakeYAML's composer, which resolves aliases and merge keys, within a {@link ParseBudget}. It
 * builds only nodes, so no tag can instantiate a class.
 */
final class BoundedComposer extends Composer {
  /**
   * A YAML parser that charges each node to the {@link ParseBudget} before the composer allocates
   * it.
   */
  private static final class BoundedParser extends ParserImpl {
    private final ParseBudget budget;
    private int depth;

    BoundedParser(String text, ParseBudget budget, LoaderOptions options) {
      super(new ExcerptFreeReader(text, budget), options);
      this.budget = budget;
    }

    @Override
    public Event getEvent() {
      Event event = super.getEvent();
      if (event instanceof NodeEvent) {
        budget.chargeComposedNode(
            event instanceof CollectionStartEvent, depth, event.getStartMark());
      }
      if (event instanceof CollectionStartEvent) {
        depth++;
      } else if (event instanceof CollectionEndEvent) {
        depth--;
      }
      return event;
    }
  }

  /**
   * A YAML reader whose source positions contain no excerpt of the text. An excerpt could contain a
   * secret, and each node would retain its own at 4 bytes per character.
   */
  private static final class ExcerptFreeReader extends StreamReader {
    private static final int[] NO_EXCERPT = {};

    ExcerptFreeReader(String text, ParseBudget budget) {
      super(budget.createReader(text));
    }

    @Override
    public Mark getMark() {
      return new Mark("", getIndex(), getLine(), getColumn(), NO_EXCERPT, 0);
    }
  }

  private final ParseBudget budget;

  BoundedComposer(String text, ParseBudget budget, LoaderOptions options) {
    super(new BoundedParser(text, budget, options), new Resolver(), options);
    this.budget = budget;
  }

  static LoaderOptions createLoaderOptions() {
    LoaderOptions options = new LoaderOptions();
    options.setCodePointLimit(CanonicalPolicyYaml.MAX_BYTES);
    options.setMergeOnCompose(true);
    // The alias count is unlimited, because thousands of policies may share an anchor. The parse
    // budget limits the expanded size instead.
    options.setMaxAliasesForCollections(Integer.MAX_VALUE);
    options.setTagInspector(_ -> true);
    return options;
  }

  /** Drops the two empty comment lists of each scalar, which saves about 50 bytes per node. */
  @Override
  protected Node composeScalarNode(@Nullable String anchor, List<CommentLine> blockComments) {
    Node node = super.composeScalarNode(anchor, List.of());
    node.setInLineComments(List.of());
    return node;
  }

  /**
   * Validates each merge key before SnakeYAML applies it. SnakeYAML does not bound the entries that
   * it copies, and does not terminate on a mapping that merges itself.
   */
  @Override
  protected void composeMappingChildren(List<NodeTuple> children, MappingNode parent) {
    super.composeMappingChildren(children, parent);
    Node key = children.getLast().getKeyNode();
    if (!key.getTag().equals(Tag.MERGE)) {
      return;
    }
    Node value = children.getLast().getValueNode();
    for (Node source : value instanceof SequenceNode list ? list.getValue() : List.of(value)) {
      // Detects a mapping that merges itself: it has no end position while it is being composed.
      if (!(source instanceof MappingNode mapping) || mapping.getEndMark() == null) {
        throw new InvalidYamlException(
            "`<<` takes a mapping, or a list of mappings, that does not contain the `<<` itself",
            key.getStartMark());
      }
      budget.chargeMerge(mapping.getValue().size(), key.getStartMark());
    }
  }
}
