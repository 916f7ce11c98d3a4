import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { sql, SQLDialect, StandardSQL } from '@codemirror/lang-sql';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Compartment } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { useEffect, useEffectEvent, useRef } from 'react';
import { STYLE_NONCE } from '../../theme';

const SPARK = SQLDialect.define({
  ...StandardSQL.spec,
  identifierQuotes: '`',
  doubleQuotedStrings: true,
  backslashEscapes: true,
  caseInsensitiveIdentifiers: true,
});

const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--accent)', fontWeight: '600' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.null, tags.bool], color: 'var(--warn)' },
  { tag: tags.comment, color: 'var(--quiet)', fontStyle: 'italic' },
]);

const language = new Compartment();

interface Props {
  text: string;
  /** By table, its columns, for completion. */
  schema: Record<string, string[]>;
  onChange: (text: string) => void;
  onRun: () => void;
}

/** Tab is left to move the focus. */
export function SqlEditor({ text, schema, onChange, onRun }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent(onChange);
  const run = useEffectEvent(onRun);
  useEffect(() => {
    const editor = new EditorView({
      parent: box.current ?? undefined,
      extensions: [
        EditorView.cspNonce.of(STYLE_NONCE),
        EditorView.contentAttributes.of({ 'aria-label': 'SQL', tabindex: '0' }),
        EditorView.lineWrapping,
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) changed(state.doc.toString());
        }),
        keymap.of([{ key: 'Mod-Enter', run: () => (run(), true) }, ...defaultKeymap, ...historyKeymap]),
        // No suggestion is chosen until an arrow key chooses one, so Enter makes a new line.
        autocompletion({ selectOnOpen: false }),
        [history(), syntaxHighlighting(COLOURS), language.of([])],
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);
  useEffect(() => {
    view.current?.dispatch({ effects: language.reconfigure(sql({ dialect: SPARK, schema, upperCaseKeywords: true })) });
  }, [schema]);
  useEffect(() => {
    const before = view.current?.state.doc;
    if (before && before.toString() !== text)
      view.current?.dispatch({ changes: { from: 0, to: before.length, insert: text } });
  }, [text]);
  return <div className="editor framed" ref={box} />;
}
