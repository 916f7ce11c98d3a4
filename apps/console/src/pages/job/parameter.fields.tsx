import { TextInput } from '@mantine/core';

type Values = Record<string, string>;

export function ParameterFields({ values, onChange }: { values: Values; onChange: (values: Values) => void }) {
  return Object.entries(values).map(([name, value]) => (
    <TextInput
      key={name}
      label={name}
      description="A parameter of the job"
      value={value}
      onChange={({ target }) => onChange({ ...values, [name]: target.value })}
    />
  ));
}
