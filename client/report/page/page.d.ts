// For scripts/lint: what the scripts use and do not declare themselves.

declare const Chart: any;

// As SearchData in page_data.cc writes it.
interface Search {
  label: string;
  goal: { name: string; unit: string; maximize: boolean; followsTime: boolean; hasRatios: boolean };
  fromFinal: boolean;
  impliedBaseline: boolean;
  parameters: { name: string; values: string[] }[];
  winner: number[] | null;
  baseline: number[] | null;
  winnersTrialValue: number | null;
  contenders: { point: number[]; value: number | null }[];
  trials: {
    points: number[][];
    value: (number | null)[];
    cause: (number | null)[];
    time?: (number | null)[];
    breach?: string[];
  };
}

interface PagedTable {
  columns: { title: string; style?: string; key(row: number): any; show(row: number): any }[];
  isWinner(row: number): boolean;
  pageSize: number;
}
